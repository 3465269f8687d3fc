// The threads that run loops on the CPU.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <vector>

#include "base/thread.hpp"

namespace apse::impl {

/// One team shared by all tasks and by the CPU back end, so that loops running at once divide the
/// permitted cores instead of each taking them all. The caller always works on its own loop, so a
/// loop finishes even while every helper is busy, and loops nest.
class Workers {
 public:
  /// Runs the iterations [first, last).
  using Body = std::function<void(std::uint64_t first, std::uint64_t last)>;

  /// `threads` counts the caller. Helpers start with the first loop, and each calls `on_start`.
  explicit Workers(int threads, std::function<void()> on_start = {});
  ~Workers();

  [[nodiscard]] int threads() const { return threads_; }
  [[nodiscard]] const std::function<void()>& on_start() const { return on_start_; }

  /// Into how many pieces to cut a loop, so that uneven ones still keep every thread busy.
  [[nodiscard]] std::uint64_t pieces() const {
    return threads_ == 1 ? 1 : 16 * static_cast<std::uint64_t>(threads_);
  }

  /// Covers [0, count) and returns when all of it is done. Thread-safe. If the body throws, the
  /// rest is abandoned and the first exception is rethrown.
  void run(std::uint64_t count, const Body& body);

 private:
  struct Loop;

  /// The loop that one helper may be reading, whose caller waits for that to end.
  struct alignas(64) InUse {
    std::atomic<Loop*> loop{nullptr};
  };

  /// Returns its slot, or null if there is none.
  std::atomic<Loop*>* post(Loop& loop);
  void help(std::size_t thread);
  void help_with_all(std::size_t thread);

  const int threads_;
  const std::function<void()> on_start_;
  // All helpers come at once, so joining a loop writes nothing that another helper reads.
  std::vector<std::atomic<Loop*>> posted_;
  std::vector<InUse> in_use_;
  std::atomic<std::uint64_t> loops_posted_{0};
  alignas(64) std::mutex mutex_;
  std::condition_variable wake_;
  bool stopping_ = false;
  std::deque<Thread> helpers_;  ///< Last, so that they are joined first.
};

}  // namespace apse::impl
