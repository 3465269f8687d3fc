#include "runtime/task/task_threads.hpp"

#include <apse/task.h>
#include <pthread.h>
#include <sys/prctl.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <condition_variable>
#include <system_error>
#include <thread>
#include <utility>

#include "base/failure.hpp"
#include "base/spin.hpp"

namespace apse::impl {

using namespace std::chrono_literals;

namespace {

/// From Linux 6.17 a process files its sleeping threads under a few slots for each CPU, and every
/// wake-up searches one. Older kernels refuse this, and have a large table anyway.
void make_room_for_sleepers(std::size_t threads) {
  constexpr int kFutexHash = 78;
  constexpr unsigned long kSetSlots = 1;  // NOLINT(google-runtime-int): prctl's type
  constexpr unsigned long kGetSlots = 2;  // NOLINT(google-runtime-int)
  constexpr std::size_t kMostInASlot = 8;
  const int slots = prctl(kFutexHash, kGetSlots, 0UL, 0UL, 0UL);
  if (slots <= 0 || threads <= kMostInASlot * static_cast<std::size_t>(slots)) return;
  prctl(kFutexHash, kSetSlots, std::bit_ceil(threads), 0UL, 0UL);
}

}  // namespace

class TaskThreads::Thread {
 public:
  explicit Thread(const std::function<void()>& on_start)
      : thread_{[this, &on_start] { serve(on_start); }} {}
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;
  ~Thread() {
    set(State::stopping);
    thread_.join();
  }

  void start(const Body& body, std::int64_t index, bool polls) {
    polls_.store(polls, std::memory_order_relaxed);
    body_ = &body;
    index_ = index;
    set(State::busy);
  }
  void join(const Yield& yield) {
    while (yield && state_ == State::busy) yield();
    wait_while(State::busy);
  }

 private:
  enum class State : std::uint8_t { idle, busy, stopping };

  void serve(const std::function<void()>& on_start) {
    pthread_setname_np(pthread_self(), "apse-task");
    on_start();
    for (wait_while(State::idle); state_ == State::busy; wait_while(State::idle)) {
      (*body_)(index_);
      set(State::idle);
    }
  }

  void set(State state) {
    const std::lock_guard lock{mutex_};
    state_ = state;
    changed_.notify_all();
  }

  // A `coforall` in a loop comes round sooner than a sleeping thread can be woken.
  void wait_while(State state) {
    const auto changed = [&] { return state_ != state; };
    if (polls_.load(std::memory_order_relaxed) && poll_for(50us, changed)) return;
    std::unique_lock lock{mutex_};
    changed_.wait(lock, changed);
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<State> state_{State::idle};
  std::atomic<bool> polls_{true};
  const Body* body_ = nullptr;
  std::int64_t index_ = 0;
  std::thread thread_;
};

TaskThreads::TaskThreads(std::function<void()> on_start) : on_start_{std::move(on_start)} {}
TaskThreads::~TaskThreads() = default;

void TaskThreads::run(std::int64_t count, const Body& body, const Yield& yield) {
  const std::vector<Thread*> team = hire(static_cast<std::size_t>(count));
  // In a large team, polling would only keep those that have work from a CPU.
  static const std::int64_t most_polling = 8 * std::int64_t{std::thread::hardware_concurrency()};
  std::int64_t index = 0;
  for (Thread* const thread : team) thread->start(body, index++, count <= most_polling);
  // The last to start is the likeliest to end last, and then the rest cost no sleep.
  std::for_each(team.rbegin(), team.rend(), [&](Thread* thread) { thread->join(yield); });
  // In reverse, so that the next team gives each index the same thread and its warm caches.
  const std::lock_guard lock{mutex_};
  idle_.insert(idle_.end(), team.rbegin(), team.rend());
}

std::vector<TaskThreads::Thread*> TaskThreads::hire(std::size_t count) {
  const std::lock_guard lock{mutex_};
  const std::size_t running = all_.size() - idle_.size();
  if (count > APSE_MAX_TASKS - running) {
    fail(APSE_ERR_LIMIT, "{} tasks beside {} running would pass the limit of {}", count, running,
         APSE_MAX_TASKS);
  }
  const bool grows = idle_.size() < count;
  try {
    while (idle_.size() < count)
      idle_.push_back(all_.emplace_back(std::make_unique<Thread>(on_start_)).get());
  } catch (const std::system_error& refusal) {
    fail(APSE_ERR_LIMIT, "{} tasks need a thread each, but the system gave only {}: {}", count,
         idle_.size(), refusal.what());
  }
  if (grows) make_room_for_sleepers(all_.size());
  std::vector<Thread*> team{idle_.rbegin(), idle_.rbegin() + static_cast<std::ptrdiff_t>(count)};
  idle_.resize(idle_.size() - count);
  return team;
}

}  // namespace apse::impl
