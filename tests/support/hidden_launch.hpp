#pragma once

#include <apse/launch.h>

#include <span>

namespace apse::test {

/// Queues one thread of `kernel` on the calling task's stream, uncounted, and passed off as a copy.
void launch_as_a_copy(int gpu, apse_kernel& kernel, std::span<const apse_arg> args);
/// Likewise on a native stream of GPU 0, with no word to the runtime.
void launch_natively(void* stream, apse_kernel& kernel, std::span<const apse_arg> args);

}  // namespace apse::test
