// Ranges and names for NVIDIA's profilers. Without the CUDA toolkit there is never a profiler.
#pragma once

#include <cstdint>

namespace apse::impl::gpu::nvtx {

struct Range {
  bool is_of_thread = true;
  std::uint64_t id = 0;
};

/// Whether one was attached when the process started.
bool has_profiler();

/// A thread's ranges nest, unless they may change threads.
Range begin_range(const char* name, bool may_change_threads);
void end_range(Range range);

/// `stream` is a CUstream.
void name_stream(void* stream, const char* name);

}  // namespace apse::impl::gpu::nvtx
