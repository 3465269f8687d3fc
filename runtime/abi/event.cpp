#include <apse/event.h>

#include "runtime/abi/event_code.hpp"
#include "runtime/abi/guard.hpp"

namespace apse::impl {

APSE_API apse_status apse_event_record(apse_event* out) {
  return with_task(__func__, [&](Task& task) {
    apse_event& event = required(out, "out");
    const std::optional<Stamp> stamp = task.timeline.record();
    event = encode_event(task.runtime, stamp, task.timeline.verdicts().of_line());
  });
}

APSE_API apse_status apse_event_query(apse_event event, int32_t* done) {
  return unheard(__func__, [&](Task& task) {
    const std::optional<Stamp> stamp = decode_event(task.runtime, event).stamp;
    required(done, "done") = !stamp || stamp->stream->passed(stamp->count) ? 1 : 0;
  });
}

APSE_API apse_status apse_event_wait(apse_event event) {
  return waiting(__func__, [&](Task& task) {
    const auto [stamp, verdicts] = decode_event(task.runtime, event);
    if (stamp) task.timeline.wait(*stamp);
    task.timeline.verdicts().report(verdicts);
  });
}

APSE_API apse_status apse_event_follow(apse_event event) {
  return with_task(__func__, [&](Task& task) {
    const auto [stamp, verdicts] = decode_event(task.runtime, event);
    task.timeline.expect_not_recording("an event");
    if (stamp) task.timeline.follow_event(*stamp);
    task.timeline.verdicts().follow(verdicts);
  });
}

}  // namespace apse::impl
