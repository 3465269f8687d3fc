// Sums among the threads of a baseline's kernel. Only for files that go through the GPU compiler.
#pragma once

#include "benchmarks/irregular/common.hpp"

namespace bench::whole {

inline constexpr unsigned kWarp = 32;

/// For each group of `lanes` neighbours. All threads of a warp must reach it.
template <class T>
__device__ T sum_of_lanes(T value, unsigned lanes) {
  for (unsigned distance = 1; distance < lanes; distance *= 2) {
#if APSE_BENCH_HIP
    value += __shfl_xor(value, static_cast<int>(distance));
#else
    value += __shfl_xor_sync(~0U, value, static_cast<int>(distance));
#endif
  }
  return value;
}

/// With one atomic for a block of kThreads, all of which must reach it.
template <class T>
__device__ void add_from_block(T* total, T value) {
  __shared__ T of_warps[kThreads / kWarp];  // NOLINT(*-c-arrays)
  value = sum_of_lanes(value, kWarp);
  if (threadIdx.x % kWarp == 0) of_warps[threadIdx.x / kWarp] = value;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (unsigned warp = 1; warp < kThreads / kWarp; ++warp) value += of_warps[warp];
  if (value != 0) atomicAdd(total, value);
}

}  // namespace bench::whole
