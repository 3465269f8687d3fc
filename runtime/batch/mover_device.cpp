// The mover's kernel, for CUDA and HIP. It is compiled into an image, which the library embeds.
#include <apse/detail/compiler.hpp>

#include "runtime/batch/move.hpp"

#ifdef APSE_DETAIL_DEVICE_COMPILER

extern "C" __global__ void apse_move_bytes(const apse::impl::Move move) {
  const std::uint64_t thread = std::uint64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const std::uint64_t words = move.bytes / sizeof(uint4);
  const uint4 repeated{move.pattern, move.pattern, move.pattern, move.pattern};
  for (std::uint64_t i = thread; i < words; i += std::uint64_t{gridDim.x} * blockDim.x) {
    reinterpret_cast<uint4*>(move.dst)[i] =
        move.src != 0 ? reinterpret_cast<const uint4*>(move.src)[i] : repeated;
  }
  if (const std::uint64_t i = words * sizeof(uint4) + thread; i < move.bytes) {
    reinterpret_cast<std::uint8_t*>(move.dst)[i] =
        move.src != 0 ? reinterpret_cast<const std::uint8_t*>(move.src)[i] : move.pattern_at(i);
  }
}

#endif
