#include <apse/batch.h>

#include "runtime/abi/guard.hpp"

namespace apse::impl {

APSE_API apse_status apse_batch_begin() {
  return unheard(__func__, [](Task& task) { task.timeline.begin_batch(task.runtime.mover()); });
}

APSE_API apse_status apse_batch_end() {
  return unheard(__func__, [](Task& task) { task.timeline.end_batch(); });
}

}  // namespace apse::impl
