// Notices distributed loops that come back to back, so that several can share one graph launch.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "base/spin.hpp"
#include "runtime/stream/graph_cache.hpp"

namespace apse::impl {

/// One stream's latest loops. A streak is one loop, or two in turn, with nothing in between: no
/// other operation of that stream, no wait and no pause. For one thread at a time.
class LoopStreak {
 public:
  struct State {
    std::span<const LaunchKind> deferred;  ///< The latest loop's come last.
    std::uint64_t submitted = 0;           ///< The stream's counts.
    std::uint64_t completed = 0;
  };

  explicit LoopStreak(Clock::duration longest_pause) : longest_pause_{longest_pause} {}

  /// Notes a loop. Returns whether the deferred launches are to wait for those of the next.
  [[nodiscard]] bool add(const State& stream);
  /// A pause counts from here, so that the driver's time is no part of it.
  void note_return() { returned_at_ = Clock::now(); }

 private:
  const Clock::duration longest_pause_;
  Clock::time_point returned_at_;
  std::uint64_t submitted_ = 0;
  std::uint64_t length_ = 0;
  std::size_t deferred_loops_ = 0;
  std::array<std::vector<LaunchKind>, 2> latest_;  ///< Of the even and the odd loops.
};

}  // namespace apse::impl
