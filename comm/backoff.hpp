// Waiting for other processes. MPI moves data only while it is polled, and spins if asked to wait.
#pragma once

#include <cstddef>

#include "base/spin.hpp"

namespace apse::impl::comm {

/// The pauses of one wait: it spins at first, then yields, then sleeps for longer and longer.
class Backoff {
 public:
  /// Borrows `yield`, which is called instead of sleeping and must not throw. The more `bytes` are
  /// under way, the longer the wait stays awake to move them.
  explicit Backoff(const Yield& yield, std::size_t bytes = 0);

  void pause();
  /// True on every few polls, when the caller should also check for rare events.
  [[nodiscard]] bool is_due() const { return pauses_ >= kEagerPolls || pauses_ % 8 == 7; }

 private:
  static constexpr unsigned kEagerPolls = 32;

  const Yield* yield_;
  std::size_t bytes_;
  unsigned pauses_ = 0;
  Clock::time_point start_;
};

/// For a scheduler: whether, since the last call on this thread, a wait with a Yield has begun, or
/// has called it where it would have stayed awake.
[[nodiscard]] bool has_had_eager_wait();

}  // namespace apse::impl::comm
