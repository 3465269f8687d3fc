// The threads that answer other ranks.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace apse::impl::comm {

/// For a handler that is about to be slow: another thread takes over listening at once, instead of
/// within a millisecond. Does nothing on other threads, or a second time.
void step_aside();

/// One thread listens, and serves what it hears itself, which saves a wake-up. A second watches it,
/// and takes over if it stays away. There are as many more as there have been slow handlers at
/// once.
class Servers {
 public:
  /// Polls once, and returns what is to be done, if anything. Neither may throw.
  using Listen = std::function<std::function<void()>()>;

  explicit Servers(Listen listen);
  Servers(const Servers&) = delete;
  Servers& operator=(const Servers&) = delete;
  /// Waits for running handlers.
  ~Servers();

 private:
  friend void step_aside();

  void work();
  void watch(std::unique_lock<std::mutex>& lock);
  void listen();
  /// Whoever ends a turn decides who listens next.
  bool end_turn(std::uint64_t turn) { return turn_.compare_exchange_strong(turn, turn + 1); }

  const Listen listen_;
  std::atomic<std::uint64_t> turn_{0};  ///< Odd while the listener serves.
  std::atomic<bool> watcher_sleeps_{false};
  std::atomic<bool> is_stopping_{false};
  std::mutex mutex_;
  std::condition_variable watcher_;
  std::condition_variable reserve_;
  bool needs_listener_ = true;
  bool has_watcher_ = false;
  int in_reserve_ = 0;
  std::vector<std::thread> threads_;
};

}  // namespace apse::impl::comm
