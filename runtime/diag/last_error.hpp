// Each thread's latest failure.
#pragma once

#include <apse/base.h>

#include <cstdint>
#include <string>
#include <vector>

namespace apse::impl {

struct TaskError {
  std::int64_t index;
  apse_status status;
  std::string message;
};

struct LastError {
  apse_status status = APSE_OK;
  std::string message;
  std::vector<TaskError> of_tasks;  ///< Empty unless a `coforall` failed.
};

/// This thread's. It stays usable while static and thread-local objects are being destroyed.
LastError& last_error();

}  // namespace apse::impl
