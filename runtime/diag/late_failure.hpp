#pragma once

#include <atomic>
#include <mutex>
#include <utility>

#include "runtime/diag/last_error.hpp"

namespace apse::impl {

/// Carries the first failure of work that other threads do for a task to that task. Any thread may
/// keep one; only the task takes it.
class LateFailure {
 public:
  void keep(LastError error) {
    const std::lock_guard lock{mutex_};
    if (!is_set()) error_ = std::move(error);
    is_set_.store(true, std::memory_order_release);
  }

  [[nodiscard]] bool is_set() const { return is_set_.load(std::memory_order_acquire); }

  LastError take() {
    const std::lock_guard lock{mutex_};
    is_set_.store(false, std::memory_order_relaxed);
    return std::exchange(error_, {});
  }

  /// Throws it, once.
  void report() {
    if (is_set()) throw_error(take());
  }

 private:
  std::atomic<bool> is_set_{false};
  std::mutex mutex_;
  LastError error_;
};

}  // namespace apse::impl
