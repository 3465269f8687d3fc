// Tasks that begin and end on a thread of Apse's own.
#pragma once

#include <utility>

#include "runtime/process/task.hpp"
#include "runtime/process/task_handle.hpp"

namespace apse::impl {

/// Runs `body(task)` as this thread's task, and ends that. Each step goes through `attempt(step)`,
/// which keeps what it throws.
template <class Body, class Attempt>
void run_as_new_task(Body body, Attempt attempt) {
  attempt([&] {
    Task& task = current_task();
    const bool was_in_coforall = std::exchange(task.is_in_coforall, true);
    attempt([&] { body(task); });
    apse_task::detach();
    attempt([&] { task.finish(); });
    task.is_in_coforall = was_in_coforall;
    task.runtime.topology().release_thread();
  });
}

}  // namespace apse::impl
