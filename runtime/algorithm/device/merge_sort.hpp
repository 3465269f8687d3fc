// A stable sort of a short array by one block. Its rounds grow with the number of keys, where those
// of a radix sort grow with their width.
#pragma once

#include "runtime/algorithm/device/primitives.hpp"
#include "runtime/algorithm/steps.hpp"

namespace apse::impl::device {

template <class Word>
class MergeSort {
  static constexpr std::uint32_t kItems = 3;

 public:
  static constexpr std::uint32_t kMostKeys = SortStep::kThreads * kItems;

  /// The source is read before the destination is written, so they may be the same. `shared` has
  /// room for kMostKeys words of 8 bytes.
  __device__ static void run(const SortStep& step, std::uint64_t* shared) {
    auto* const sorted = reinterpret_cast<Word*>(shared);
    const auto count = static_cast<std::uint32_t>(step.count);
    Word keys[kItems] = {};
    std::uint32_t ranks[kItems] = {};
    for_each_own(count, [&](std::uint32_t k, std::uint32_t i) {
      keys[k] = step.order.key_of(array_at<Word>(step.src.keys)[i]);
      ranks[k] = i;
    });
    for (std::uint32_t run = 1; run < count; run *= 2) {
      for_each_own(count,
                   [&](std::uint32_t k, std::uint32_t /*i*/) { sorted[ranks[k]] = keys[k]; });
      __syncthreads();
      merge(sorted, count, run, keys, ranks);
      __syncthreads();
    }
    for_each_own(count, [&](std::uint32_t k, std::uint32_t /*i*/) {
      array_at<Word>(step.dst.keys)[ranks[k]] = step.order.bits_of(keys[k]);
    });
    if (step.value_bytes == 4) move_values<std::uint32_t>(step, count, ranks);
    if (step.value_bytes == 8) move_values<std::uint64_t>(step, count, ranks);
  }

 private:
  template <class Body>
  __device__ static void for_each_own(std::uint32_t count, const Body& body) {
#pragma unroll
    for (std::uint32_t k = 0; k < kItems; ++k) {
      const std::uint32_t i = k * SortStep::kThreads + threadIdx.x;
      if (i < count) body(k, i);
    }
  }

  /// Each key finds how many of the neighbouring run go before it. Of equal keys the left run's do.
  /// With no branches, a thread's searches overlap.
  __device__ static void merge(const Word* sorted, std::uint32_t count, std::uint32_t run,
                               const Word (&keys)[kItems], std::uint32_t (&ranks)[kItems]) {
    std::uint32_t next[kItems];
    std::uint32_t end[kItems];
#pragma unroll
    for (std::uint32_t k = 0; k < kItems; ++k) {
      next[k] = (ranks[k] ^ run) & ~(run - 1);
      end[k] = next[k] + run < count ? next[k] + run : count;
    }
    for (std::uint32_t jump = run; jump > 0; jump /= 2) {
#pragma unroll
      for (std::uint32_t k = 0; k < kItems; ++k) {
        const bool is_inside = next[k] + jump <= end[k];
        const Word found = sorted[is_inside ? next[k] + jump - 1 : 0];
        const bool goes_before = (found < keys[k]) | ((found == keys[k]) & ((ranks[k] & run) != 0));
        next[k] += (is_inside & goes_before) ? jump : 0;
      }
    }
#pragma unroll
    for (std::uint32_t k = 0; k < kItems; ++k)
      ranks[k] = (ranks[k] & ~run) + next[k] - ((ranks[k] ^ run) & ~(run - 1));
  }

  template <class Value>
  __device__ static void move_values(const SortStep& step, std::uint32_t count,
                                     const std::uint32_t (&ranks)[kItems]) {
    Value values[kItems];
    for_each_own(count, [&](std::uint32_t k, std::uint32_t i) {
      values[k] = array_at<Value>(step.src.values)[i];
    });
    __syncthreads();
    for_each_own(count, [&](std::uint32_t k, std::uint32_t /*i*/) {
      array_at<Value>(step.dst.values)[ranks[k]] = values[k];
    });
  }
};

}  // namespace apse::impl::device
