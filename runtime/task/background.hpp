// Copies that run beside the task that asked for them.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "base/failure.hpp"
#include "base/scope_exit.hpp"
#include "runtime/task/progress_thread.hpp"
#include "runtime/task/task.hpp"

namespace apse::impl {

/// Runs `body` as a branch at the task's own place, and returns the branch's end.
template <class Body>
std::optional<Stamp> as_branch(Task& task, Body body) {
  task.scopes.begin_branch(task.timeline.here());
  ScopeExit close_anyway{[&] { ignore_failure([&] { task.scopes.end_branch(); }); }};
  body();
  close_anyway.dismiss();
  return task.scopes.end_branch();
}

/// Runs `work` as a task of its own, whose waits call `yield`, and waits for all that it queues.
void run_as_helper(TaskPool& pool, const Yield& yield, const std::function<void(Task&)>& work);

/// An operation of the task's scope that holds no thread: `work` runs as a helper on a fiber, after
/// the earlier operations and `also_after`. If it fails, `task` is told at its next wait, of
/// `what`.
Stamp run_on_fiber(ProgressThread& thread, Task& task, const char* what,
                   std::span<const Stamp> also_after, std::function<void(Task& helper)> work);

/// The last operation of a branch: another thread runs `work` as a task of its own, after the
/// branch's operations and `also_after`. If it fails, `task` is told at its next wait, which names
/// `what`.
Stamp run_in_background(Task& task, const char* what, std::span<const Stamp> also_after,
                        std::function<void(Task& helper)> work);

/// As that for a copy, unless it can simply be queued. It borrows both ends, of whatever kind.
/// They are given as for Copier::copy_box().
void start_copy(Task& task, const Located& dst, const Located& src, const Box& box);

}  // namespace apse::impl
