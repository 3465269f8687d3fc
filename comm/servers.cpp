#include "comm/servers.hpp"

#include <pthread.h>

#include <chrono>
#include <utility>

#include "base/failure.hpp"
#include "comm/backoff.hpp"

namespace apse::impl::comm {
namespace {

constexpr std::chrono::microseconds kWatchPeriod{500};
constexpr int kQuietPeriodsBeforeSleep = 20;

struct Turn {
  Servers* servers = nullptr;
  std::uint64_t number = 0;
};
/// Set while this thread serves, and may still be the listener.
thread_local Turn own_turn;

}  // namespace

void step_aside() {
  const auto [servers, number] = std::exchange(own_turn, {});
  if (servers == nullptr || !servers->end_turn(number)) return;
  const std::lock_guard lock{servers->mutex_};
  servers->needs_listener_ = true;
  servers->watcher_.notify_one();
}

Servers::Servers(Listen listen) : listen_{std::move(listen)} {
  const std::lock_guard lock{mutex_};
  threads_.emplace_back(&Servers::work, this);
}

Servers::~Servers() {
  {
    const std::lock_guard lock{mutex_};
    is_stopping_ = true;
  }
  watcher_.notify_all();
  reserve_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Servers::work() {
  pthread_setname_np(pthread_self(), "apse-server");
  for (std::unique_lock lock{mutex_};; lock.lock()) {
    ++in_reserve_;
    reserve_.wait(lock, [&] { return !has_watcher_ || is_stopping_; });
    --in_reserve_;
    has_watcher_ = true;
    watch(lock);
    has_watcher_ = false;
    if (is_stopping_) return;
    // If the system has no thread to spare, the next handler to return will watch.
    if (in_reserve_ == 0) ignore_failure([&] { threads_.emplace_back(&Servers::work, this); });
    reserve_.notify_one();
    lock.unlock();
    listen();
  }
}

void Servers::watch(std::unique_lock<std::mutex>& lock) {
  for (int quiet = 0; !is_stopping_ && !std::exchange(needs_listener_, false);) {
    const std::uint64_t seen = turn_;
    const bool is_serving = seen % 2 == 1;
    if (quiet < kQuietPeriodsBeforeSleep || is_serving) {
      watcher_.wait_for(lock, kWatchPeriod);
    } else {
      watcher_sleeps_ = true;
      if (turn_ == seen) watcher_.wait(lock);
      watcher_sleeps_ = false;
    }
    if (is_serving && end_turn(seen)) return;
    quiet = turn_ == seen ? quiet + 1 : 0;
  }
}

void Servers::listen() {
  const Yield none;
  for (Backoff backoff{none}; !is_stopping_;) {
    const std::function<void()> serve = listen_();
    if (!serve) {
      backoff.pause();
      continue;
    }
    const std::uint64_t turn = ++turn_;
    if (watcher_sleeps_) {
      const std::lock_guard lock{mutex_};
      watcher_.notify_one();
    }
    own_turn = {this, turn};
    serve();
    own_turn = {};
    if (!end_turn(turn)) return;
    backoff = Backoff{none};
  }
}

}  // namespace apse::impl::comm
