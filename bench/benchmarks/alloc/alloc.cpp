// The cost of allocating and freeing, in time and in memory.
#include <apse/apse.h>

#include <apse/error.hpp>
#include <apse/run.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#include "benchmarks/alloc/pairs.hpp"
#include "benchmarks/alloc/trace.hpp"
#include "harness/benchmark.hpp"

namespace bench::alloc {
namespace {

constexpr int kManyThreads = 8;

template <bool Pinned>
class ApseAllocator {
 public:
  explicit ApseAllocator(apse::place gpu) : where_{Pinned ? gpu.host() : gpu} {}

  [[nodiscard]] apse_ptr allocate() const {
    apse_ptr block;
    apse::check(apse_alloc(where_, kBytes, &block));
    return block;
  }
  static void free(apse_ptr block) { apse::check(apse_free(block)); }
  static void write(apse_ptr block, const Bytes& bytes) {
    apse::check(apse_put(block, bytes.data(), kBytes));
  }
  static Bytes read(apse_ptr block) {
    Bytes bytes(kBytes);
    apse::check(apse_get(bytes.data(), block, kBytes));
    return bytes;
  }

 private:
  apse::place where_;
};

struct Malloc {
  explicit Malloc(apse::place /*gpu*/) {}

  static unsigned char* allocate() {
    auto* const block = static_cast<unsigned char*>(std::malloc(kBytes));
    if (block == nullptr) throw std::bad_alloc{};
    keep(&block);
    return block;
  }
  static void free(unsigned char* block) { std::free(block); }
  static void write(unsigned char* block, const Bytes& bytes) {
    std::copy(bytes.begin(), bytes.end(), block);
  }
  static Bytes read(const unsigned char* block) { return {block, block + kBytes}; }
};

Peers choose_peers(const Machine& machine) {
  if constexpr (kVendorBuilt) {
    if (machine.has_gpu()) return vendor_peers();
  }
  const Row skipped = skipped_gpu_baselines();
  const std::vector<Contender> peers{{"malloc", time_pairs<Malloc>},
                                     {.name = skipped.name, .skipped = skipped.skipped}};
  return {peers, peers};
}

Row time_row(const Contender& contender, int pairs) {
  return {contender.name, [=] { return contender.time_pairs(1, pairs); }, contender.target,
          contender.skipped};
}

Row speedup_row(const Contender& contender, int pairs) {
  const auto speedup = [=] {
    return contender.time_pairs(1, pairs) / contender.time_pairs(kManyThreads, pairs);
  };
  return {.name = contender.name, .measure = speedup, .skipped = contender.skipped};
}

void compare_speed(const Context& context, const char* kind, const Contender& apse,
                   const std::vector<Contender>& peers) {
  // The peers get fewer pairs, so that all samples take a few milliseconds.
  const int apse_pairs = context.quick ? 20'000 : 100'000;
  const int peer_pairs = apse_pairs / 20;

  Result time{fmt::format("alloc/{}", kind), "us",
              fmt::format("allocate and free {} bytes of {} memory", kBytes, kind),
              time_row(apse, apse_pairs)};
  Result speedup{fmt::format("alloc/{}/threads", kind), "ratio",
                 fmt::format("the rate of {} threads on one pool over that of one", kManyThreads),
                 speedup_row(apse, apse_pairs)};
  set_target_if_cpus_suffice(speedup, at_least(6), kManyThreads, context.machine);
  for (const Contender& peer : peers) {
    time.baselines.push_back(time_row(peer, peer_pairs));
    speedup.baselines.push_back(speedup_row(peer, peer_pairs / 5));  // They queue for a lock.
  }

  const auto measure = [&](Result& result, int repeats) {
    warm_up(result.rows());
    interleave(result.rows(), context.quick ? 3 : repeats);
    context.report(result);
  };
  measure(time, 31);
  measure(speedup, 15);
}

void report_trace(const Context& context, const char* kind, apse::place where) {
  const std::size_t blocks = context.quick ? 500 : 2'000;
  context.report(
      {fmt::format("alloc/{}/trace", kind),
       "ratio",
       fmt::format("peak held over peak live bytes, {} live blocks of 256 B to 4 MiB", blocks),
       {.name = "Apse", .target = at_most(1.25), .samples = {held_over_live(where, blocks)}}});
}

void run(const Context& context) {
  apse::run(context.config(1), [&] {
    const Peers peers = choose_peers(context.machine);
    compare_speed(context, "device", {"Apse", time_pairs<ApseAllocator<false>>}, peers.device);
    compare_speed(context, "pinned", {"Apse", time_pairs<ApseAllocator<true>>}, peers.pinned);
  });
  // A new start, because a pool's peak counts from there.
  apse::run(context.config(1), [&] {
    report_trace(context, "device", apse::here().gpu(0));
    report_trace(context, "pinned", apse::here());
  });
}

const Registration registration{"alloc", run};

}  // namespace
}  // namespace bench::alloc
