// Code that runs when an event is complete.
#pragma once

#include <apse/future.h>

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/future/event_book.hpp"
#include "runtime/future/poller.hpp"
#include "runtime/future/runners.hpp"

namespace apse::impl {

class Runtime;
struct Task;

/// Thread-safe.
class Continuations {
 public:
  explicit Continuations(Runtime& runtime);

  void when_done(Milestone event, apse_continuation then, void* context);
  void notify(Milestone event, apse_notice notice, void* context);
  /// Waits until all have run, with those that they add, and their work has ended.
  void drain();

  [[nodiscard]] EventBook& event_book() { return event_book_; }

 private:
  /// Calls `then(failure)`, here or on the poller, and counts it as pending.
  template <class Then>
  void watch(Milestone event, Then then);
  void run(apse_continuation then, void* context, std::optional<LastError> failure);
  void end_after(Task& task, std::vector<Stamp> work);
  void end(Task& task);
  void count_down();

  Runtime& runtime_;
  EventBook event_book_;
  std::mutex mutex_;
  std::condition_variable none_pending_;
  std::atomic<std::size_t> pending_{0};  ///< It falls under the lock.
  Runners runners_;
  Poller poller_;
};

}  // namespace apse::impl
