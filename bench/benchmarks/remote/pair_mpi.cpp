// Both locales take every sample together, and locale 0 holds the clock.
#include "benchmarks/remote/pair.hpp"

#include <fmt/core.h>
#include <mpi.h>

#include <apse/apse.hpp>

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "benchmarks/remote/variants.hpp"
#include "harness/measure.hpp"

namespace bench::remote {
namespace {

/// Below this a put takes microseconds, so a sample needs many.
constexpr std::size_t kSmallBytes = std::size_t{256} << 10U;

struct Load {
  std::string name;
  std::size_t words;
  std::size_t repeats;
  int samples;

  [[nodiscard]] bool is_for_latency() const { return words == 1; }
};

class Pair {
 public:
  Pair(const Context& context, const std::vector<std::size_t>& sizes)
      : context_{context}, sizes_{sizes}, words_{sizes.back() / sizeof(Word)}, marks_(words_) {}

  void on_a_node() {
    const Variant ours = by_apse(words_);
    Variant mapped = by_mapping(context_.machine, words_);
    for (const Load& load : loads(20)) {
      Result result = result_for("node", "on one node", ours, load);
      result.baselines = {
          row(mapped, load, load.is_for_latency() ? at_most(1 / 0.95) : at_least(0.95))};
      measure(result, load);
    }
    mapped.put = nullptr;  // A mapping has to be closed before its memory is freed.
    apse::barrier();
  }

  void as_messages() {
    const Variant ours = by_apse(words_);
    const Variant plain = unpipelined(context_.machine, words_);
    const Variant in_long_chunks = pipelined(context_.machine, words_, 4);
    const Variant in_short_chunks = pipelined(context_.machine, words_, 1);
    const Variant hosts = between_hosts(words_);
    for (const Load& load : loads(2)) {
      Result result = result_for("messages", "as messages", ours, load);
      result.baselines =
          load.is_for_latency()
              ? std::vector{row(plain, load, at_most(1.25)), row(hosts, load)}
              : std::vector{row(plain, load), row(in_long_chunks, load), row(in_short_chunks, load),
                            row(hosts, load, at_least(0.85))};
      measure(result, load);
    }
  }

 private:
  [[nodiscard]] std::vector<Load> loads(std::size_t large_repeats) const {
    std::vector<Load> all;
    for (const std::size_t bytes : sizes_) {
      Load& load = all.emplace_back(Load{size_name(bytes), bytes / sizeof(Word), large_repeats, 9});
      if (bytes < kSmallBytes) load = {load.name, load.words, context_.quick ? 20U : 500U, 21};
    }
    return all;
  }

  Result result_for(const char* route, const char* how, const Variant& ours, const Load& load) {
    return {fmt::format("remote/{}/{}", route, load.name), load.is_for_latency() ? "us" : "GB/s",
            fmt::format("put from GPU to GPU between two locales, {}, and wait{}", how,
                        share_a_card({{0, 0}, {1, 0}}) ? "; both are on one card" : ""),
            row(ours, load)};
  }

  Row row(const Variant& variant, const Load& load, std::optional<Target> target = {}) {
    if (!variant.skipped.empty()) return skipped_row(variant.name, variant.skipped);
    return {variant.name, [this, &variant, &load] { return sample(variant, load); },
            context_.machine.has_gpu() ? target : std::nullopt};
  }

  void measure(Result& result, const Load& load) const {
    warm_up(result.rows());
    interleave(result.rows(), context_.quick ? 3 : load.samples);
    context_.report(result);
  }

  double sample(const Variant& variant, const Load& load) {
    const bool sends = apse::here().locale() == 0;
    const copy::Corner host{marks_.data(), copy::Memory::pageable, {}};
    const copy::Corner own{variant.own.get(), variant.memory, {}};
    const auto put = [&] { variant.put(load.words); };
    // Only the timed puts carry this round's check values, which are spread over the range.
    const std::size_t gap = std::max<std::size_t>(1, load.words / 1024);
    const Word round = ++rounds_ << 32U;
    apse::barrier();
    copy::time_each(load.repeats / 10 + 1, put);
    if (sends) {
      for (std::size_t i = gap - 1; i < load.words; i += gap) marks_[i] = round + i;
      variant.copier->copy(own, host, load.words);
    }
    const double microseconds = copy::time_each(load.repeats, put);
    apse::barrier();
    if (!sends) {
      variant.copier->copy(host, own, load.words);
      for (std::size_t i = gap - 1; i < load.words; i += gap) {
        expect(marks_[i] == round + i, "the data arrived");
      }
    }
    return load.is_for_latency()
               ? microseconds
               : static_cast<double>(load.words * sizeof(Word)) / microseconds / 1e3;
  }

  const Context& context_;
  const std::vector<std::size_t>& sizes_;
  const std::size_t words_;  ///< In the largest.
  std::vector<Word> marks_;
  Word rounds_ = 0;
};

}  // namespace

void measure_pair(const Context& context) {
  const std::size_t mebibytes = context.quick ? 4 : context.machine.has_gpu() ? 256 : 32;
  const std::vector<std::size_t> sizes =
      context.options.sizes_or({sizeof(Word), 1'000'024, mebibytes << 20U});
  for (const auto& [transport, measure] : {std::pair{APSE_TRANSPORT_AUTO, &Pair::on_a_node},
                                           std::pair{APSE_TRANSPORT_MPI, &Pair::as_messages}}) {
    apse_config config = context.job_config(1);
    config.transport = transport;
    const apse::runtime running{config};
    try {
      Pair pair{context, sizes};
      (pair.*measure)();
    } catch (const std::exception& failure) {
      fmt::print(stderr, "remote, on locale {}: {}\n", context.machine.locale, failure.what());
      MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
  }
}

}  // namespace bench::remote
