#include "gpu/nvtx.hpp"

#if defined(APSE_HAS_CUDA) && __has_include(<nvtx3/nvToolsExtCuda.h>)

#include <nvtx3/nvToolsExtCuda.h>

#include <cstdlib>

namespace apse::impl::gpu::nvtx {

bool has_profiler() {
  // This is how NVTX itself finds one.
  const char* const tool = std::getenv("NVTX_INJECTION64_PATH");  // NOLINT(concurrency-mt-unsafe)
  return tool != nullptr && *tool != '\0';
}

Range begin_range(const char* name, bool may_change_threads) {
  if (may_change_threads) return {false, nvtxRangeStartA(name)};
  nvtxRangePushA(name);
  return {};
}

void end_range(Range range) {
  range.is_of_thread ? static_cast<void>(nvtxRangePop()) : nvtxRangeEnd(range.id);
}

void name_stream(void* stream, const char* name) {
  nvtxNameCuStreamA(static_cast<CUstream>(stream), name);
}

}  // namespace apse::impl::gpu::nvtx

#else

namespace apse::impl::gpu::nvtx {

bool has_profiler() { return false; }
Range begin_range(const char* /*name*/, bool /*may_change_threads*/) { return {}; }
void end_range(Range /*range*/) {}
void name_stream(void* /*stream*/, const char* /*name*/) {}

}  // namespace apse::impl::gpu::nvtx

#endif
