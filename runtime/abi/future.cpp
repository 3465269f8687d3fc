#include <apse/future.h>

#include "runtime/abi/event_code.hpp"
#include "runtime/abi/guard.hpp"
#include "runtime/future/continuations.hpp"

namespace apse::impl {

APSE_API apse_status apse_when_done(apse_event event, apse_continuation then, void* context) {
  return with_task(__func__, [&](Task& task) {
    task.runtime.continuations().when_done(decode_event(task.runtime, event),
                                           required(then, "then"), context);
  });
}

APSE_API apse_status apse_notify_when_done(apse_event event, apse_notice notice, void* context) {
  return with_task(__func__, [&](Task& task) {
    task.runtime.continuations().notify(decode_event(task.runtime, event),
                                        required(notice, "notice"), context);
  });
}

APSE_API apse_status apse_step_begin(apse_place where, apse_event last) {
  return with_task(__func__, [&](Task& task) {
    const Milestone earlier = decode_event(task.runtime, last);
    task.timeline.begin_step(task.arrive_at(where), earlier.stamp);
    task.timeline.verdicts().follow(earlier.verdicts);
  });
}

}  // namespace apse::impl
