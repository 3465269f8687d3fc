// Bounds how long commands stay deferred while their task is busy or blocked outside Apse.
#pragma once

#include <condition_variable>
#include <list>
#include <mutex>

#include "base/thread_pool.hpp"

namespace apse::impl {

class Stream;

/// Holds a thread only while streams are deferring. Thread-safe.
class FlushTimer {
 public:
  /// A command is sent after one or two periods.
  FlushTimer(ThreadPool& threads, Clock::duration period) : threads_{threads}, period_{period} {}
  ~FlushTimer();

  [[nodiscard]] Clock::duration period() const { return period_; }

  /// Calls Stream::flush_if_stale() each period, until that returns true. Throws APSE_ERR_LIMIT if
  /// there is no thread for that.
  void watch(Stream& stream);

 private:
  void run();

  ThreadPool& threads_;
  const Clock::duration period_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Stream*> streams_;  ///< A list, so that the timer's thread allocates nothing.
  bool is_running_ = false;
  bool is_stopping_ = false;
};

}  // namespace apse::impl
