// Reading a whole array at the speed of memory.
#pragma once

#include "runtime/algorithm/device/primitives.hpp"
#include "runtime/algorithm/steps.hpp"

namespace apse::impl::device {

/// Calls `visit(element, position)` once for each element, somewhere in the grid.
template <class Word, class Visit>
__device__ void sweep(Address array, std::uint64_t count, const Visit& visit) {
  constexpr std::uint32_t kPerVector = sizeof(uint4) / sizeof(Word);
  constexpr std::uint32_t kInFlight = sizeof(Word) >= 4 ? 4 : 2;
  const Word* const words = array_at<Word>(array);
  const std::uint64_t thread = std::uint64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const std::uint64_t threads = std::uint64_t{gridDim.x} * blockDim.x;

  const std::uint32_t head = length_of_tile(count, -array % sizeof(uint4) / sizeof(Word));
  const std::uint64_t vector_count = (count - head) / kPerVector;
  const auto* const vectors = reinterpret_cast<const uint4*>(words + head);
  for (std::uint64_t first = thread; first < vector_count; first += kInFlight * threads) {
    uint4 loaded[kInFlight];
#pragma unroll
    for (std::uint32_t i = 0; i < kInFlight; ++i) {
      if (first + i * threads < vector_count) loaded[i] = __ldg(vectors + first + i * threads);
    }
#pragma unroll
    for (std::uint32_t i = 0; i < kInFlight; ++i) {
      const std::uint64_t vector = first + i * threads;
      if (vector >= vector_count) break;
      Word elements[kPerVector];
      __builtin_memcpy(elements, &loaded[i], sizeof elements);
#pragma unroll
      for (std::uint32_t j = 0; j < kPerVector; ++j) {
        visit(elements[j], head + vector * kPerVector + j);
      }
    }
  }
  // What lies before and after the whole vectors.
  const std::uint64_t loose = thread < head ? thread : thread + vector_count * kPerVector;
  if (loose < count) visit(words[loose], loose);
}

}  // namespace apse::impl::device
