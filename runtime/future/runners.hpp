// The threads on which continuations run.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "base/spin.hpp"

namespace apse::impl {

/// A few threads serve a burst of short jobs, and one more always stands by. It steps in when no
/// job has begun for a while, so jobs that are slow or that block hold up no others. Thread-safe.
class Runners {
 public:
  using Job = std::function<void()>;

  /// Up to `team` jobs run at once without delay. Each thread begins with `on_start`.
  Runners(std::size_t team, std::function<void()> on_start)
      : team_{team}, on_start_{std::move(on_start)} {}
  Runners(const Runners&) = delete;
  Runners& operator=(const Runners&) = delete;
  /// No job is left.
  ~Runners();

  /// Comes before post(). Throws if the system gives no thread.
  void start();
  /// The job must not throw.
  void post(Job job);

 private:
  void add_thread();
  void serve();
  /// Empty when the thread is to end.
  Job take(std::unique_lock<std::mutex>& lock);

  const std::size_t team_;
  const std::function<void()> on_start_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> jobs_;
  std::atomic<bool> has_jobs_{false};
  std::vector<std::thread> threads_;
  std::size_t busy_ = 0;
  Clock::time_point last_begun_;
  bool is_any_polling_ = false;
  bool is_stopping_ = false;
};

}  // namespace apse::impl
