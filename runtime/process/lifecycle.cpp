#include "runtime/process/lifecycle.hpp"

#include <pthread.h>

#include <exception>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <utility>

#include "base/failure.hpp"
#include "base/first_failure.hpp"
#include "runtime/future/continuations.hpp"
#include "runtime/process/task.hpp"
#include "runtime/process/task_handle.hpp"
#include "runtime/remote/services.hpp"

namespace apse::impl {

constinit std::atomic<std::uint64_t> lifecycle::epoch{1};
constinit thread_local lifecycle::Attachment lifecycle::attachment;

namespace {

using lifecycle::attachment;
using lifecycle::epoch;

void end_thread(void* /*unused*/);
void after_fork_in_child();

// Never destroyed. A program that does not finalize makes no driver call as it exits, and its
// static objects can still free their blocks.
struct Process {
  Process() {
    pthread_key_create(&thread_end, end_thread);
    pthread_atfork(nullptr, nullptr, after_fork_in_child);
  }

  std::mutex starting_or_stopping;
  std::shared_mutex attaching;  ///< Keeps `runtime` alive while a thread comes or goes.
  std::unique_ptr<Runtime> runtime;
  int users = 0;
  bool is_stopping = false;  ///< The last user is waiting for what is still under way.
  pthread_key_t thread_end{};
  /// Neither a driver, MPI nor Apse's threads survive a fork.
  std::atomic<bool> is_lost_to_fork{false};
  std::atomic<bool> has_used_a_driver{false};
};

Process& process() {
  static auto* const one = new Process;
  return *one;
}

void after_fork_in_child() {
  ++epoch;
  if (process().runtime || process().has_used_a_driver) process().is_lost_to_fork = true;
}

void expect_no_fork() {
  if (process().is_lost_to_fork) {
    fail(APSE_ERR_STATE, "this process came from a fork after apse_init, and cannot use Apse");
  }
}

[[noreturn]] void fail_as_stopped() {
  fail(APSE_ERR_STATE, "Apse is not running: call apse_init first");
}

void end_thread(void* /*unused*/) {
  apse_task::detach();
  if (attachment.epoch != epoch) return;
  const std::shared_lock lock{process().attaching};
  if (attachment.epoch != epoch) return;
  Task& task = *std::exchange(attachment, {}).task;
  try {
    task.finish();
  } catch (...) {
    warn(fmt::format("a thread ended before its work failed: {}", current_failure().what()));
  }
  task.runtime.give_back(task);
}

/// Collective: a failure on one locale is a failure on all.
std::unique_ptr<Runtime> make_runtime(const apse_config& config, const TestBed& bed) {
  const auto job = std::make_shared<Job>(config, bed.connect ? bed.connect() : nullptr);
  if (job->world() != nullptr) process().has_used_a_driver = true;
  try {
    Settings settings = read_settings(config);
    if (bed.adjust_settings) bed.adjust_settings(settings);
    return std::make_unique<Runtime>(job, settings, bed);
  } catch (...) {
    job->share_failure();
  }
}

void expect_to_be_free_to_stop(const Task& task) {
  const auto refuse_inside = [](const char* what) {
    fail(APSE_ERR_STATE, "Apse cannot stop from inside {}", what);
  };
  const Task* const own = apse_task::displaced_task();
  if (task.is_in_coforall || (own != nullptr && own->is_in_coforall))
    refuse_inside("a coforall or a continuation");
  if (task.timeline.is_nested()) refuse_inside("an `on`");
  if (apse_task::is_any_yielding()) refuse_inside("a wait, from which a task has only yielded");
}

/// Serves the other locales until all have come. Returns what went wrong, as the end must go on.
FirstFailure leave_job(Task& task, Ending ending) {
  FirstFailure failure;
  if (ending == Ending::after_failure)
    failure.attempt([&] { announce_failure(*task.runtime.world()); });
  failure.attempt([&] { task.timeline.fence(); });
  failure.attempt([&] { task.runtime.world()->close(); });
  return failure;
}

}  // namespace

void lifecycle::watch_thread() { pthread_setspecific(process().thread_end, &attachment); }

Task& lifecycle::attach() {
  expect_no_fork();
  apse_task::detach();  // It is from an earlier run.
  const std::shared_lock lock{process().attaching};
  if (!process().runtime) fail_as_stopped();
  attachment = {&process().runtime->take_task(), epoch};
  watch_thread();
  return *attachment.task;
}

void start_runtime(const apse_config& config, const TestBed& bed) {
  Process& self = process();
  expect_no_fork();
  const std::lock_guard lock{self.starting_or_stopping};
  if (self.runtime) {
    expect_agreement(config, self.runtime->config());
  } else {
    std::unique_ptr<Runtime> runtime = make_runtime(config, bed);
    if (runtime->backend().kind() != APSE_BACKEND_CPU) self.has_used_a_driver = true;
    const std::lock_guard publishing{self.attaching};
    self.runtime = std::move(runtime);
    if (comm::World* const world = self.runtime->world()) world->start_serving();
  }
  ++self.users;
}

void stop_runtime(Ending ending) {
  Process& self = process();
  expect_no_fork();
  std::unique_lock lock{self.starting_or_stopping};
  if (self.users == 0) fail_as_stopped();
  if (self.users > 1) {
    --self.users;
    return;
  }
  expect_to_be_free_to_stop(current_task());
  if (std::exchange(self.is_stopping, true)) fail_as_stopped();
  FirstFailure failure;
  // Continuations, and what runs here for other locales, may count themselves users meanwhile.
  lock.unlock();
  Continuations& continuations = self.runtime->continuations();
  continuations.drain();
  if (self.runtime->world() != nullptr) {
    failure = leave_job(current_task(), ending);
    continuations.drain();
  }
  lock.lock();
  self.is_stopping = false;
  if (self.runtime->world() == nullptr && --self.users > 0) return;
  self.users = 0;
  std::unique_ptr<Runtime> runtime;
  {
    const std::lock_guard withdrawing{self.attaching};
    runtime = std::move(self.runtime);
    ++epoch;
  }
  runtime->wind_down();
  failure.rethrow();
}

}  // namespace apse::impl
