// Times one allocator's allocate-and-free pairs.
#pragma once

#include <apse/place.hpp>

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "harness/measure.hpp"
#include "harness/result.hpp"

namespace bench::alloc {

inline constexpr std::size_t kBytes = 80'000;

using Bytes = std::vector<unsigned char>;

struct Contender {
  std::string name;
  /// Wall time for each pair, in microseconds, while `threads` threads each make `pairs` of them.
  double (*time_pairs)(int threads, int pairs) = nullptr;
  std::optional<Target> target{};
  std::string skipped{};
};

struct Peers {
  std::vector<Contender> device;
  std::vector<Contender> pinned;
};

Peers vendor_peers();

template <class Allocator>
void check_two_blocks(Allocator& allocator) {
  const Bytes ones(kBytes, 1);
  const Bytes twos(kBytes, 2);
  const auto first = allocator.allocate();
  const auto second = allocator.allocate();
  allocator.write(first, ones);
  allocator.write(second, twos);
  const bool intact = allocator.read(first) == ones && allocator.read(second) == twos;
  allocator.free(first);
  allocator.free(second);
  expect(intact, "two live blocks each keep what was written to them");
}

/// Each thread makes an `Allocator` from the one GPU that all share. It has allocate(), and
/// free(), write() and read() for what that returns.
template <class Allocator>
double time_pairs(int threads, int pairs) {
  const std::vector gpus(static_cast<std::size_t>(threads), apse::here().gpu(0));
  const double seconds = time_team(gpus, [&](std::size_t task, TeamClock& clock) {
    Allocator allocator{gpus[task]};
    const auto run = [&](int count) {
      for (int i = 0; i < count; ++i) allocator.free(allocator.allocate());
    };
    run(1 + pairs / 16);
    clock.start();
    run(pairs);
    clock.stop();
    check_two_blocks(allocator);
  });
  return seconds * kMicrosecondsPerSecond / (threads * pairs);
}

}  // namespace bench::alloc
