// Events, as the plain data that users hold.
#pragma once

#include <apse/event.h>

#include <optional>

#include "runtime/abi/guard.hpp"
#include "runtime/future/event_book.hpp"
#include "runtime/process/background.hpp"

namespace apse::impl {

apse_event encode_event(Runtime& runtime, std::optional<Stamp> stamp, const VerdictList& verdicts);

/// Throws APSE_ERR_INVALID unless this run of the runtime made the event.
Milestone decode_event(Runtime& runtime, apse_event event);

/// Sets `*done`, unless null, to the event of the branch that has just ended.
inline void give_branch_event(Task& task, std::optional<Stamp> end, apse_event* done) {
  if (done == nullptr) return;
  *done = encode_event(task.runtime, end, task.timeline.verdicts().of_ended_branch());
}

/// A call that runs `start` as a branch. One that is refused has queued nothing.
template <class Start>
apse_status non_blocking(const char* call, apse_event* done, Start start) {
  return with_task(call, [&](Task& task) {
    give_branch_event(task, as_branch(task.timeline, [&] { start(task); }), done);
  });
}

}  // namespace apse::impl
