// Contiguous copies between the host and a GPU, from one word to a gibibyte.
#include <apse/apse.hpp>

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "benchmarks/copy/copiers.hpp"
#include "harness/benchmark.hpp"
#include "harness/measure.hpp"

namespace bench::copy {
namespace {

constexpr std::size_t kKiB = 1024;
constexpr std::size_t kMiB = 1024 * kKiB;

std::vector<std::size_t> copy_sizes(const Context& context) {
  std::vector<std::size_t> sizes{8,        4 * kKiB,   64 * kKiB, 100'024,    256 * kKiB, kMiB,
                                 4 * kMiB, 10'000'024, 32 * kMiB, 256 * kMiB, 1024 * kMiB};
  const std::size_t largest = context.quick ? 4 * kMiB : 32 * kMiB;
  if (context.is_small()) std::erase_if(sizes, [&](std::size_t bytes) { return bytes > largest; });
  return context.options.sizes_or(sizes);
}

/// Large copies are slow, and steady.
int samples_for(std::size_t bytes) {
  constexpr std::array<std::pair<std::size_t, int>, 5> kUpTo{
      {{4 * kKiB, 51}, {kMiB, 21}, {4 * kMiB, 15}, {32 * kMiB, 9}, {256 * kMiB, 5}}};
  for (const auto& [most, samples] : kUpTo) {
    if (bytes <= most) return samples;
  }
  return 3;
}

/// From this size, pageable copies should leave the driver's single thread far behind.
constexpr std::size_t kLargeBytes = 256 * kMiB;
/// Up to this size, how a copy is waited for counts.
constexpr std::size_t kMostPolledBytes = kMiB;
/// The threads with which that margin was found.
constexpr int kStagingThreads = 12;

/// One copier's memory, large enough for every size.
class Link {
 public:
  Link(std::unique_ptr<Copier> copier, Words pageable, std::size_t words)
      : copier_{std::move(copier)},
        pageable_{std::move(pageable)},
        pinned_{copier_->allocate(Memory::pinned, words)},
        device_{copier_->allocate(Memory::device, words)} {}

  Row row(Memory memory, bool is_upload, std::size_t bytes) {
    return {copier_->name(), [=, this] { return gigabytes_per_second(memory, is_upload, bytes); }};
  }

 private:
  double gigabytes_per_second(Memory memory, bool is_upload, std::size_t bytes) {
    const std::size_t words = bytes / sizeof(Word);
    const Corner host{(memory == Memory::pinned ? pinned_ : pageable_).get(), memory, {words}};
    const Corner device{device_.get(), Memory::device, {words}};
    const auto upload = [&] { copier_->copy(device, host, words); };
    const auto download = [&] { copier_->copy(host, device, words); };
    const std::size_t repeats = std::clamp<std::size_t>(8 * kMiB / bytes, 1, 50);

    // Each round trip carries new check values, spread over the range. One direction is timed.
    const std::size_t gap = std::max<std::size_t>(1, words / 256);
    const Word round = ++rounds_ << 32U;
    for (std::size_t i = gap - 1; i < words; i += gap) host.first[i] = round + i;
    const double up = time_each(is_upload ? repeats : 1, upload);
    for (std::size_t i = gap - 1; i < words; i += gap) host.first[i] = 0;
    const double down = time_each(is_upload ? 1 : repeats, download);
    for (std::size_t i = gap - 1; i < words; i += gap) {
      expect(host.first[i] == round + i, "the data came back");
    }
    return static_cast<double>(bytes) / (is_upload ? up : down) / 1e3;
  }

  std::unique_ptr<Copier> copier_;
  Words pageable_;
  Words pinned_;
  Words device_;
  Word rounds_ = 0;
};

Result compare_at(const Context& context, Link& ours, Link& theirs, std::optional<Link>& polling,
                  Memory memory, bool is_upload, std::size_t bytes) {
  const std::string kind = memory == Memory::pinned ? "pinned" : "pageable";
  Result result{
      "copy/" + kind + (is_upload ? "/up/" : "/down/") + size_name(bytes),
      "GB/s",
      (is_upload ? "copy to a GPU from " : "copy from a GPU to ") + kind + " memory, and wait",
      ours.row(memory, is_upload, bytes),
      {theirs.row(memory, is_upload, bytes)}};
  if (context.machine.has_gpu()) {
    const bool should_lead = memory == Memory::pageable && bytes >= kLargeBytes &&
                             context.machine.cpus >= kStagingThreads;
    result.baselines[0].target = at_least(should_lead ? 3 : 0.95);
    if (polling && memory == Memory::pinned && bytes <= kMostPolledBytes) {
      result.baselines.push_back(polling->row(memory, is_upload, bytes));
      result.baselines.back().target = at_least(0.95);
    }
  } else {
    result.baselines.push_back(skipped_gpu_baselines());
  }
  // The usual smaller sizes have warmed everything that a large one uses.
  if (bytes < kLargeBytes || !context.options.sizes.empty()) warm_up(result.rows());
  // Page-locked copies are quick, and the small difference needs more samples.
  const int samples =
      memory == Memory::pinned ? std::max(samples_for(bytes), 31) : samples_for(bytes);
  interleave(result.rows(), context.quick ? 3 : samples);
  return result;
}

void run(const Context& context) {
  const std::vector<std::size_t> sizes = copy_sizes(context);
  const std::size_t largest = sizes.back();
  apse::run(context.config(1), [&] {
    const Words pageable = allocate_pageable(largest / sizeof(Word));
    Link ours{apse_copier(), pageable, largest / sizeof(Word)};
    Link theirs{baseline_copier(context.machine), pageable, largest / sizeof(Word)};
    std::optional<Link> polling;
#if APSE_BENCH_CUDA
    if (context.machine.has_gpu())
      polling.emplace(polling_copier(), pageable, kMostPolledBytes / sizeof(Word));
#endif
    for (const Memory memory : {Memory::pinned, Memory::pageable}) {
      for (const bool is_upload : {true, false}) {
        for (const std::size_t bytes : sizes) {
          context.report(compare_at(context, ours, theirs, polling, memory, is_upload, bytes));
        }
      }
    }
  });
}

const Registration registration{"copy", run};

}  // namespace
}  // namespace bench::copy
