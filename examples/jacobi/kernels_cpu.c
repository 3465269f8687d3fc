/* The kernels for the CPU back end, built as a shared object. Each call runs one block. */
#include <math.h>

#include "jacobi.h"

/* Line 3. The runtime chooses the shape, and each block takes an equal share. */
const uint32_t heat_edge_parameter_bytes[] = {8, 8, 8, 0};
void heat_edge(const apse_block* block, void* const* args) {
  double* const a = *(double* const*)args[0];
  double* const b = *(double* const*)args[1];
  const int64_t n = *(const int64_t*)args[2];

  const int64_t blocks = block->shape.grid[0];
  const int64_t index = block->index[0];
  for (int64_t j = 1 + n * index / blocks; j <= n * (index + 1) / blocks; ++j) {
    a[(n + 1) * (n + 2) + j] = 1;
    b[(n + 1) * (n + 2) + j] = 1;
  }
}

/* Lines 6 to 11. The threads of the block are the iterations of two loops. */
const uint32_t sweep_parameter_bytes[] = {8, 8, 8, 8, 8, 8, 0};
void sweep(const apse_block* block, void* const* args) {
  const double* const a = *(const double* const*)args[0];
  double* const b = *(double* const*)args[1];
  const int64_t n = *(const int64_t*)args[2];
  const double weight = *(const double*)args[3];
  double* const changes = *(double* const*)args[4];
  uint64_t* const halt = *(uint64_t* const*)args[5];

  const int64_t width = block->shape.block[0];
  const int64_t height = block->shape.block[1];
  const int64_t left = 1 + block->index[0] * width;
  const int64_t top = 1 + block->index[1] * height;
  double change = 0;
  for (int64_t i = top; i < top + height && i <= n; ++i) {
    for (int64_t j = left; j < left + width && j <= n; ++j) {
      const int64_t at = i * (n + 2) + j;
      const double around = a[at - (n + 2)] + a[at + (n + 2)] + a[at - 1] + a[at + 1];
      b[at] = (1 - weight) * a[at] + weight * around / 4;
      if (b[at] < 0 || b[at] > 1) {
        const uint64_t word = APSE_HALT_WORD(JACOBI_ASSERTION_FAILED, JACOBI_ASSERTION_LINE);
        __atomic_store_n(halt, word, __ATOMIC_RELAXED); /* Other blocks may halt too. */
        continue;
      }
      change = fmax(change, fabs(b[at] - a[at]));
    }
  }
  changes[block->index[1] * block->shape.grid[0] + block->index[0]] = change;
}
