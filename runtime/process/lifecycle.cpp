#include "runtime/process/lifecycle.hpp"

#include <pthread.h>

#include <memory>
#include <mutex>
#include <shared_mutex>
#include <utility>

#include "base/failure.hpp"
#include "runtime/process/task.hpp"
#include "runtime/process/task_handle.hpp"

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
  pthread_key_t thread_end{};
  /// Neither the driver nor Apse's threads survive a fork.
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
    Settings settings = read_settings(config);
    if (bed.adjust_settings) bed.adjust_settings(settings);
    auto runtime = std::make_unique<Runtime>(settings, bed);
    if (runtime->backend().kind() != APSE_BACKEND_CPU) self.has_used_a_driver = true;
    const std::lock_guard publishing{self.attaching};
    self.runtime = std::move(runtime);
  }
  ++self.users;
}

void stop_runtime() {
  Process& self = process();
  expect_no_fork();
  const std::lock_guard lock{self.starting_or_stopping};
  if (self.users == 0) fail_as_stopped();
  if (self.users > 1) {
    --self.users;
    return;
  }
  if (const Task& task = current_task(); task.is_in_coforall || task.timeline.is_nested()) {
    fail(APSE_ERR_STATE, "Apse cannot stop from inside {}",
         task.is_in_coforall ? "a coforall" : "an `on`");
  }
  self.users = 0;
  std::unique_ptr<Runtime> runtime;
  {
    const std::lock_guard withdrawing{self.attaching};
    runtime = std::move(self.runtime);
    ++epoch;
  }
  runtime->wind_down();
}

}  // namespace apse::impl
