// Preloaded, this takes the place of libapse-mlir.so in trip.mlir. It makes the driver calls that
// MLIR's own CUDA runtime makes, which no package has. It is a replay, inferred from that source.
#include <cuda.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace {

void check(CUresult result, const char* call = __builtin_FUNCTION()) {
  if (result == CUDA_SUCCESS) return;
  static_cast<void>(std::fprintf(stderr, "%s: CUDA driver error %d\n", call, result));
  std::_Exit(EXIT_FAILURE);
}

CUcontext first_cards_context() {
  CUcontext context = nullptr;
  check(cuInit(0));
  check(cuDevicePrimaryCtxRetain(&context, 0));
  return context;
}

/// That runtime pushes the context around some of its calls, and not around others.
template <class... Parameters, class... Arguments>
void in_context(CUresult (*call)(Parameters...), Arguments... arguments) {
  static auto* const context = first_cards_context();
  check(cuCtxPushCurrent(context));
  check(call(static_cast<Parameters>(arguments)...));
  check(cuCtxPopCurrent(nullptr));
}

}  // namespace

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

CUmodule mgpuModuleLoadJIT(const void* ptx, int /*optimisation_level*/) {
  CUmodule module = nullptr;
  in_context(cuModuleLoadData, &module, ptx);
  return module;
}

// It comes at exit, and is not timed.
void mgpuModuleUnload(CUmodule /*module*/) {}

CUfunction mgpuModuleGetFunction(CUmodule module, const char* name) {
  CUfunction function = nullptr;
  check(cuModuleGetFunction(&function, module, name));
  return function;
}

void mgpuLaunchKernel(CUfunction function, std::intptr_t grid_x, std::intptr_t grid_y,
                      std::intptr_t grid_z, std::intptr_t block_x, std::intptr_t block_y,
                      std::intptr_t block_z, std::int32_t shared_bytes, CUstream stream,
                      void** args, void** extra, std::size_t /*count*/) {
  in_context(cuLaunchKernel, function, grid_x, grid_y, grid_z, block_x, block_y, block_z,
             shared_bytes, stream, args, extra);
}

CUstream mgpuStreamCreate() {
  CUstream stream = nullptr;
  in_context(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
  return stream;
}

void mgpuStreamSynchronize(CUstream stream) { check(cuStreamSynchronize(stream)); }
void mgpuStreamDestroy(CUstream stream) { check(cuStreamDestroy(stream)); }

CUdeviceptr mgpuMemAlloc(std::uint64_t bytes, CUstream /*stream*/, bool /*is_host_shared*/) {
  CUdeviceptr memory = 0;
  in_context(cuMemAlloc, &memory, bytes);
  return memory;
}

void mgpuMemFree(CUdeviceptr memory, CUstream /*stream*/) { check(cuMemFree(memory)); }

void mgpuMemcpy(CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  check(cuMemcpyAsync(to, from, bytes, stream));
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
#pragma GCC visibility pop
