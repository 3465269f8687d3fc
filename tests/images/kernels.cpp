// The image that tests load. Built as a shared object, and for the GPU.
#include <apse/halt.h>
#include <apse/launch.h>

#include <apse/detail/compiler.hpp>
#include <array>
#include <cstdint>
#include <utility>

#include "tests/images/parameters.hpp"

using apse::test::Aligned;
using apse::test::Stretch;
using std::int64_t;

namespace {

/// Of a one-dimensional launch.
struct Thread {
  int64_t block;
  int64_t blocks;
  int64_t lane;
  int64_t lanes;

  [[nodiscard]] APSE_KERNEL int64_t number() const { return block * lanes + lane; }
};

}  // namespace

#ifdef APSE_DETAIL_DEVICE_COMPILER

#define VARIABLE __device__
#define THREAD \
  Thread { blockIdx.x, gridDim.x, threadIdx.x, blockDim.x }
#define KERNEL(name, ...) extern "C" __global__ void name(__VA_ARGS__)

#else

namespace {

thread_local Thread this_thread;

template <class... Parameters>
void run_block(void (*body)(Parameters...), const apse_block& block, void* const* args) {
  [&]<std::size_t... kIndices>(std::index_sequence<kIndices...>) {
    for (std::uint32_t lane = 0; lane < block.shape.block[0]; ++lane) {
      this_thread = {block.index[0], block.shape.grid[0], lane, block.shape.block[0]};
      body(*static_cast<Parameters*>(args[kIndices])...);
    }
  }
  (std::index_sequence_for<Parameters...>{});
}

template <class... Parameters>
constexpr auto sizes_of(void (* /*body*/)(Parameters...)) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): many are pointers
  return std::array<std::uint32_t, sizeof...(Parameters) + 1>{sizeof(Parameters)...};
}

}  // namespace

#define VARIABLE
#define THREAD this_thread
#define KERNEL(name, ...)                                                 \
  static void name##_thread(__VA_ARGS__);                                 \
  extern "C" void name(const apse_block* block, void* const* args) {      \
    run_block(name##_thread, *block, args);                               \
  }                                                                       \
  extern "C" const auto name##_parameter_bytes = sizes_of(name##_thread); \
  static void name##_thread(__VA_ARGS__)

#endif

extern "C" {
VARIABLE int64_t tickets_given = 0;
}

KERNEL(add_amount, int64_t* values, int64_t amount) { values[THREAD.number()] += amount; }

KERNEL(take_ticket, int64_t* ticket) { *ticket = tickets_given++; }

KERNEL(copy_word, int64_t* to, const int64_t* from) { *to = *from; }

KERNEL(add_one_and_ten, volatile int64_t* first, volatile int64_t* second) {
  *first = *first + 1;
  *second = *second + 10;
}

KERNEL(list_values, int64_t* out, char a, double b, short c, Aligned<16> d, bool e, Aligned<64> f) {
  out[0] = static_cast<unsigned char>(a);
  out[1] = static_cast<int64_t>(b);
  out[2] = c;
  out[3] = d.value;
  out[4] = e ? 1 : 0;
  out[5] = f.value;
}

/// Each block reduces its share of the numbers from 1 to `last`.
KERNEL(reduce_numbers, int64_t last, int64_t* sums, float* largest, Stretch* stretches) {
  const Thread self = THREAD;
  if (self.lane > 0) return;
  const int64_t from = 1 + last * self.block / self.blocks;
  const int64_t to = last * (self.block + 1) / self.blocks;
  sums[self.block] = (from + to) * (to - from + 1) / 2;
  largest[self.block] = static_cast<float>(to);
  stretches[self.block] = {from, to, true};
}

/// The last thread halts unless `code` is 0.
KERNEL(halt_with, std::uint64_t* halt, std::int32_t code, std::int32_t line) {
  const Thread self = THREAD;
  if (code != 0 && self.number() == self.blocks * self.lanes - 1)
    *halt = APSE_HALT_WORD(code, line);
}

// reverse: one block reverses `count` values by way of its dynamic shared memory.
#ifdef APSE_DETAIL_DEVICE_COMPILER

extern "C" __global__ void __launch_bounds__(64) reverse(int64_t* values, int64_t count) {
  extern __shared__ int64_t shared[];
  for (int64_t i = threadIdx.x; i < count; i += blockDim.x) shared[count - 1 - i] = values[i];
  __syncthreads();
  for (int64_t i = threadIdx.x; i < count; i += blockDim.x) values[i] = shared[i];
}

#else

// It does not give its signature.
extern "C" void reverse(const apse_block* block, void* const* args) {
  int64_t* const values = *static_cast<int64_t**>(args[0]);
  const int64_t count = *static_cast<int64_t*>(args[1]);
  auto* const shared = static_cast<int64_t*>(block->shared);
  for (int64_t i = 0; i < count; ++i) shared[count - 1 - i] = values[i];
  for (int64_t i = 0; i < count; ++i) values[i] = shared[i];
}

#endif
