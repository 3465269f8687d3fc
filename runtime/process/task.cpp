#include "runtime/process/task.hpp"

#include "base/scope_exit.hpp"

namespace apse::impl {

void Task::finish() {
  const ScopeExit forget{[this] {
    timeline.verdicts().clear();
    launcher.halts().clear();
    timeline.watch().finish();
  }};
  works_for.reset();
  last_entered = 0;
  hops = 0;
  release_buffers();
  timeline.finish();
  allocator.flush();
  report_late_errors();
}

}  // namespace apse::impl
