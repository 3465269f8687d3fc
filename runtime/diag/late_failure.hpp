#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <utility>

#include "base/failure.hpp"

namespace apse::impl {

/// Carries the first failure of work that other threads do for a task to that task. Thread-safe.
class LateFailure {
 public:
  void keep(const Failure& failure) {
    const std::lock_guard lock{mutex_};
    if (!failure_) failure_ = failure;
    is_set_.store(true, std::memory_order_release);
  }

  /// Throws it, once.
  void report() {
    if (!is_set_.load(std::memory_order_acquire)) return;
    const std::lock_guard lock{mutex_};
    is_set_.store(false, std::memory_order_relaxed);
    const Failure failure = *std::exchange(failure_, std::nullopt);
    fail(failure.status(), "a non-blocking operation failed: {}", failure.what());
  }

 private:
  std::atomic<bool> is_set_{false};
  std::mutex mutex_;
  std::optional<Failure> failure_;
};

}  // namespace apse::impl
