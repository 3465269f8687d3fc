#include "runtime/future/continuations.hpp"

#include <algorithm>
#include <utility>

#include "base/scope_exit.hpp"
#include "runtime/process/task.hpp"
#include "runtime/process/task_handle.hpp"

namespace apse::impl {
namespace {

/// A fault is left out: it does not go away, so others will hear of it.
template <class Step>
void warn_if_failing(Step step) {
  try {
    step();
  } catch (...) {
    const Failure failure = current_failure();
    if (failure.status() == APSE_ERR_BACKEND) return;
    warn(fmt::format("a continuation failed, and nobody waits for it: {}", failure.what()));
  }
}

}  // namespace

Continuations::Continuations(Runtime& runtime)
    : runtime_{runtime},
      runners_{static_cast<std::size_t>(std::max(2, runtime.workers().threads())),
               runtime.topology().thread_start()},
      poller_{runtime.topology().thread_start()} {}

void Continuations::when_done(Milestone event, apse_continuation then, void* context) {
  runners_.start();
  watch(std::move(event), [=, this](std::optional<LastError> failure) {
    runners_.post([=, this, failure = std::move(failure)] { run(then, context, failure); });
  });
}

void Continuations::notify(Milestone event, apse_notice notice, void* context) {
  watch(std::move(event), [=, this](const std::optional<LastError>& failure) {
    notice(context, failure ? failure->status : APSE_OK, failure ? failure->message.c_str() : "");
    count_down();
  });
}

template <class Then>
void Continuations::watch(Milestone event, Then then) {
  ++pending_;
  ScopeExit take_back{[this] { count_down(); }};
  for (const auto& verdict : event.verdicts) verdict->hand_over();
  auto release = [then, verdicts = std::move(event.verdicts)](std::optional<LastError> fault) {
    then(fault ? std::move(fault) : first_failure(verdicts));
  };
  if (event.stamp && !event.stamp->known_passed()) {
    poller_.watch(*event.stamp, std::move(release));
  } else {
    release(std::nullopt);
  }
  take_back.dismiss();
}

void Continuations::run(apse_continuation then, void* context, std::optional<LastError> failure) {
  Task& task = runtime_.take_task();
  task.is_in_coforall = true;
  lifecycle::attachment = {&task, current_epoch()};
  last_error() = std::move(failure).value_or(LastError{});
  warn_if_failing([&] {
    const Heard heard{task.timeline.watch().listener(), "continuation", nullptr};
    then(context, last_error().status);
  });
  apse_task::detach();
  lifecycle::attachment = {};
  task.is_in_coforall = false;
  if (task.works_for) runtime_.topology().release_thread();
  std::vector<Stamp> work;
  warn_if_failing([&] {
    task.release_buffers();
    work = task.timeline.wrap_up();
  });
  end_after(task, std::move(work));
}

void Continuations::end_after(Task& task, std::vector<Stamp> work) {
  std::erase_if(work, std::mem_fn(&Stamp::known_passed));
  if (work.empty()) return end(task);
  poller_.watch(work.back(), [this, &task, work](const std::optional<LastError>& /*fault*/) {
    runners_.post([this, &task, work] { end_after(task, {work.begin(), work.end() - 1}); });
  });
}

void Continuations::end(Task& task) {
  warn_if_failing([&] { task.finish(); });
  runtime_.give_back(task);
  count_down();
}

void Continuations::count_down() {
  const auto lock = lock_eagerly(mutex_);
  if (--pending_ == 0) none_pending_.notify_all();
}

void Continuations::drain() {
  std::unique_lock lock{mutex_};
  none_pending_.wait(lock, [this] { return pending_ == 0; });
}

}  // namespace apse::impl
