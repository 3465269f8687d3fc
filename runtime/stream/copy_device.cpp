// The copy kernels, for CUDA and HIP. They are compiled into an image, which the library embeds.
#include <apse/detail/compiler.hpp>

#include "runtime/stream/copy_arguments.hpp"

#ifdef APSE_DETAIL_DEVICE_COMPILER

static __device__ void copy_share(const apse::impl::CopyArguments& copy) {
  const std::uint64_t thread = std::uint64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const std::uint64_t words = copy.bytes / sizeof(uint4);
  const uint4 repeated{copy.pattern, copy.pattern, copy.pattern, copy.pattern};
  for (std::uint64_t i = thread; i < words; i += std::uint64_t{gridDim.x} * blockDim.x) {
    reinterpret_cast<uint4*>(copy.dst)[i] =
        copy.src != 0 ? reinterpret_cast<const uint4*>(copy.src)[i] : repeated;
  }
  if (const std::uint64_t i = words * sizeof(uint4) + thread; i < copy.bytes) {
    reinterpret_cast<std::uint8_t*>(copy.dst)[i] =
        copy.src != 0 ? reinterpret_cast<const std::uint8_t*>(copy.src)[i] : copy.pattern_at(i);
  }
}

extern "C" __global__ void apse_copy_bytes(const apse::impl::CopyArguments copy) {
  copy_share(copy);
}

extern "C" __global__ void apse_copy_and_signal(const apse::impl::CopyArguments copy,
                                                const apse::impl::CopySignal signal) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" : : : "memory");
#endif
  copy_share(copy);
  __syncthreads();
  if (threadIdx.x != 0) return;
  __threadfence_system();
  reinterpret_cast<volatile std::uint64_t*>(signal.words)[blockIdx.x] = signal.value;
}

#endif
