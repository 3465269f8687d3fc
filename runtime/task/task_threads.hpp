// The threads on which `coforall` tasks run.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "base/spin.hpp"

namespace apse::impl {

/// Keeps its threads for reuse. Thread-safe, and may be called from its own threads.
class TaskThreads {
 public:
  using Body = std::function<void(std::int64_t index)>;

  /// Each new thread calls `on_start`.
  explicit TaskThreads(std::function<void()> on_start);
  TaskThreads(const TaskThreads&) = delete;
  TaskThreads& operator=(const TaskThreads&) = delete;
  ~TaskThreads();

  /// Runs `body(i)`, which must not throw, for each i in [0, count), each on a thread of its own,
  /// and waits for them. Throws APSE_ERR_LIMIT, having started none, if it cannot have that many.
  void run(std::int64_t count, const Body& body, const Yield& yield);

 private:
  class Thread;

  std::vector<Thread*> hire(std::size_t count);

  const std::function<void()> on_start_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Thread>> all_;
  std::vector<Thread*> idle_;
};

}  // namespace apse::impl
