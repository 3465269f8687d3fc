// The kernels for CUDA and HIP, built as a fat binary or a code object.
#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif

#include "jacobi.h"

// Line 3. The runtime chooses the shape, and the threads stride over the grid.
extern "C" __global__ void heat_edge(double* a, double* b, int64_t n) {
  const int64_t threads = int64_t{gridDim.x} * blockDim.x;
  for (int64_t j = 1 + int64_t{blockIdx.x} * blockDim.x + threadIdx.x; j <= n; j += threads) {
    a[(n + 1) * (n + 2) + j] = 1;
    b[(n + 1) * (n + 2) + j] = 1;
  }
}

// Lines 6 to 11. A block has a power of two of threads, and a shared double for each.
extern "C" __global__ void sweep(const double* a, double* b, int64_t n, double weight,
                                 double* changes, uint64_t* halt) {
  const int64_t i = 1 + int64_t{blockIdx.y} * blockDim.y + threadIdx.y;
  const int64_t j = 1 + int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  double change = 0;
  if (i <= n && j <= n) {
    const int64_t at = i * (n + 2) + j;
    const double around = a[at - (n + 2)] + a[at + (n + 2)] + a[at - 1] + a[at + 1];
    b[at] = (1 - weight) * a[at] + weight * around / 4;
    if (b[at] < 0 || b[at] > 1) {
      // The thread gives up its iteration, but still meets the others at the barriers below.
      *halt = APSE_HALT_WORD(JACOBI_ASSERTION_FAILED, JACOBI_ASSERTION_LINE);
    } else {
      change = fabs(b[at] - a[at]);
    }
  }

  extern __shared__ double largest[];
  const unsigned thread = threadIdx.y * blockDim.x + threadIdx.x;
  largest[thread] = change;
  for (unsigned half = blockDim.x * blockDim.y / 2; half > 0; half /= 2) {
    __syncthreads();
    if (thread < half) largest[thread] = fmax(largest[thread], largest[thread + half]);
  }
  if (thread == 0) changes[blockIdx.y * gridDim.x + blockIdx.x] = largest[0];
}
