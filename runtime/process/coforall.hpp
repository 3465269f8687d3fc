// Child tasks.
#pragma once

#include <apse/task.h>

#include <cstdint>
#include <vector>

#include "runtime/diag/last_error.hpp"
#include "runtime/process/task.hpp"

namespace apse::impl {

/// Runs the children of `parent` to their ends, and returns their errors, flat and by index.
std::vector<TaskError> coforall(Task& parent, std::int64_t count,
                                apse_status (*body)(void* arg, std::int64_t index), void* arg);

}  // namespace apse::impl
