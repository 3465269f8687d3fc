// The reducers of one loop, as one reducer.
#pragma once

#include <apse/detail/compiler.hpp>
#include <apse/domain.hpp>

#include <cstddef>
#include <cstdint>
#include <utility>

namespace apse::detail {

template <std::size_t kPosition, class R>
struct accumulator {
  R value{};
};

template <class R>
concept branches_on_values = R::branches;

template <class Positions, class... R>
struct accumulators_at;

template <std::size_t... kPosition, class... R>
struct accumulators_at<std::index_sequence<kPosition...>, R...> : accumulator<kPosition, R>... {
  static constexpr bool branches = (branches_on_values<R> && ...);

  /// Calls `body(i, j, ..., more..., reducers...)`.
  template <class Body, int N, class... More>
  APSE_DETAIL_FLATTEN APSE_KERNEL void call(const Body& body, const point<N>& index,
                                            More&... more) {
    spread(body, index, std::make_integer_sequence<int, N>{}, more...);
  }

  /// What that call would add to these.
  template <class Body, int N>
  APSE_KERNEL accumulators_at call_apart(const Body& body, const point<N>& index) const {
    accumulators_at own{};
    own.call(body, index);
    return own;
  }

  APSE_KERNEL void merge([[maybe_unused]] const accumulators_at& other) {
    other.merge_into(this->accumulator<kPosition, R>::value...);
  }
  APSE_KERNEL void merge_into(R&... totals) const {
    (totals.merge(this->accumulator<kPosition, R>::value), ...);
  }
  APSE_KERNEL void store_at(R*... targets) const {
    ((*targets = this->accumulator<kPosition, R>::value), ...);
  }
  /// Calls `use(pointers...)` with the address of each reducer.
  template <class Use>
  void with_addresses(const Use& use) {
    use(&this->accumulator<kPosition, R>::value...);
  }

 private:
#ifdef APSE_DETAIL_CUDA
#pragma nv_exec_check_disable  // A body for hosts alone comes through here too.
#endif
  template <class Body, int N, int... kDimension, class... More>
  APSE_DETAIL_FLATTEN APSE_KERNEL void spread(const Body& body, const point<N>& index,
                                              std::integer_sequence<int, kDimension...> /*unused*/,
                                              More&... more) {
    body(index[kDimension]..., more..., this->accumulator<kPosition, R>::value...);
  }
};

template <class... R>
using accumulators = accumulators_at<std::index_sequence_for<R...>, R...>;

/// A block keeps one set for each of up to 32 warps in its shared memory.
inline constexpr std::size_t most_accumulator_bytes = 1024;

#ifdef APSE_DETAIL_DEVICE_COMPILER
/// An AMD wavefront has 32 or 64 lanes, and from ROCm 7 no constant says which. So one of 64 serves
/// as two warps.
inline constexpr unsigned warp_size = 32;

/// Gives the first of a warp's `lanes` lanes the merged values of its first `count`.
template <class R>
__device__ void merge_in_warp(R& value, [[maybe_unused]] unsigned lanes, unsigned count) {
  constexpr std::size_t word_count = (sizeof(R) + 3) / 4;
  for (unsigned distance = 1; distance < count; distance *= 2) {
    unsigned words[word_count]{};  // NOLINT(*-c-arrays)
    __builtin_memcpy(words, &value, sizeof(R));
    for (unsigned& word : words) {
#ifdef APSE_DETAIL_CUDA
      word = __shfl_down_sync(~0U >> (warp_size - lanes), word, distance);
#else
      word = __shfl_down(word, distance, warp_size);
#endif
    }
    R above;
    __builtin_memcpy(static_cast<void*>(&above), words, sizeof(R));
    if (threadIdx.x % warp_size + distance < count) value.merge(above);
  }
}

/// Gives thread 0 the merged values of a one-dimensional block of any size, in a fixed order.
template <class R>
__device__ void merge_in_block(R& value) {
  alignas(R) __shared__ unsigned char storage[1024 / warp_size * sizeof(R)];  // NOLINT(*-c-arrays)
  R* const of_warps = reinterpret_cast<R*>(storage);
  const unsigned warp = threadIdx.x / warp_size;
  const unsigned warps = (blockDim.x + warp_size - 1) / warp_size;
  const unsigned lanes = warp + 1 < warps ? warp_size : blockDim.x - warp * warp_size;
  merge_in_warp(value, lanes, lanes);
  if (threadIdx.x % warp_size == 0) of_warps[warp] = value;
  __syncthreads();
  if (warp > 0) return;
  if (threadIdx.x < warps) value = of_warps[threadIdx.x];
  merge_in_warp(value, lanes, warps);
}
#endif

}  // namespace apse::detail
