#include "runtime/future/runners.hpp"

#include <apse/task.h>
#include <pthread.h>

#include <chrono>
#include <utility>

#include "base/failure.hpp"

namespace apse::impl {
namespace {

constexpr std::chrono::microseconds kStepInAfter{1000};
/// Waking a thread takes longer than the gaps in a steady flow of jobs.
constexpr std::chrono::microseconds kPollForJobs{200};

}  // namespace

Runners::~Runners() {
  {
    const std::lock_guard lock{mutex_};
    is_stopping_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Runners::start() {
  const auto lock = lock_eagerly(mutex_);
  if (threads_.empty()) add_thread();
}

void Runners::add_thread() {
  threads_.emplace_back([this] { serve(); });
}

void Runners::post(Job job) {
  const auto lock = lock_eagerly(mutex_);
  jobs_.push_back(std::move(job));
  has_jobs_ = true;
  if (!is_any_polling_) changed_.notify_one();
}

void Runners::serve() {
  pthread_setname_np(pthread_self(), "apse-then");
  on_start_();
  std::unique_lock lock{mutex_};
  while (Job job = take(lock)) {
    if (++busy_ == threads_.size() && busy_ < APSE_MAX_TASKS) {
      ignore_failure([&] { add_thread(); });
    }
    lock.unlock();
    std::exchange(job, nullptr)();
    lock.lock();
    --busy_;
  }
}

Runners::Job Runners::take(std::unique_lock<std::mutex>& lock) {
  if (jobs_.empty() && !is_any_polling_) {
    is_any_polling_ = true;
    lock.unlock();
    poll_for(kPollForJobs, [this] { return has_jobs_.load(); });
    lock.lock();
    is_any_polling_ = false;
  }
  while (jobs_.empty() || (busy_ >= team_ && Clock::now() < last_begun_ + kStepInAfter)) {
    if (is_stopping_) return {};
    jobs_.empty() ? changed_.wait(lock)
                  : static_cast<void>(changed_.wait_until(lock, last_begun_ + kStepInAfter));
  }
  Job job = std::move(jobs_.front());
  jobs_.pop_front();
  has_jobs_ = !jobs_.empty();
  if (has_jobs_) changed_.notify_one();
  last_begun_ = Clock::now();
  return job;
}

}  // namespace apse::impl
