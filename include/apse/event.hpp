// Events and fences.
#pragma once

#include <apse/event.h>
#include <apse/task.h>

#include <apse/error.hpp>

#include <cstdint>

namespace apse {

/// A point in some task's work. Plain data, for any task to use. The default one is complete.
class event {
 public:
  constexpr event() = default;
  constexpr explicit event(apse_event raw) : raw_{raw} {}

  /// Completes with this task's operations so far. Does not wait.
  [[nodiscard]] static event record() {
    apse_event raw{};
    check(apse_event_record(&raw));
    return event{raw};
  }

  /// Does not wait.
  [[nodiscard]] bool done() const {
    std::int32_t is_done = 0;
    check(apse_event_query(raw_, &is_done));
    return is_done != 0;
  }

  /// Blocks until the event is complete.
  void wait() const { check(apse_event_wait(raw_)); }

  [[nodiscard]] constexpr apse_event raw() const { return raw_; }

 private:
  apse_event raw_{};
};

/// Makes this task's later operations follow `earlier`. Does not wait.
inline void follow(event earlier) { check(apse_event_follow(earlier.raw())); }

/// Waits for this task's operations and branches, and for nothing else.
inline void fence() { check(apse_fence()); }

/// SPMD: a fence, then a meeting of one caller per locale.
inline void barrier() { check(apse_barrier()); }

}  // namespace apse
