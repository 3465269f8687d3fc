// The image that the tests of modules load. Built as a shared object, and for the GPU.
#include <apse/launch.h>

#include <apse/detail/compiler.hpp>
#include <cstdint>

// add_amount: thread n of a one-dimensional grid adds `amount` to `values[n]`.
// take_ticket: stores how often it has run before in this copy of the image.
#ifdef APSE_DETAIL_DEVICE_COMPILER

__device__ std::int64_t tickets_given = 0;

extern "C" __global__ void add_amount(std::int64_t* values, std::int64_t amount) {
  values[blockIdx.x * blockDim.x + threadIdx.x] += amount;
}

extern "C" __global__ void take_ticket(std::int64_t* ticket) { *ticket = tickets_given++; }

#else

extern "C" void add_amount(const apse_block* block, void* const* args) {
  const std::size_t threads = block->shape.block[0];
  std::int64_t* const values = *static_cast<std::int64_t**>(args[0]) + block->index[0] * threads;
  for (std::size_t i = 0; i < threads; ++i) values[i] += *static_cast<std::int64_t*>(args[1]);
}

extern "C" void take_ticket(const apse_block* /*block*/, void* const* args) {
  static std::int64_t tickets_given = 0;
  **static_cast<std::int64_t**>(args[0]) = tickets_given++;
}

#endif
