// A stable sort of a short array by one block, whose keys stay in its registers and shared memory.
#pragma once

#include "runtime/algorithm/device/primitives.hpp"
#include "runtime/algorithm/steps.hpp"

namespace apse::impl::device {

/// The source is read before the destination is written, so they may be the same.
template <class Word>
class ShortSort {
 public:
  /// Unused items cost as much as keys do, so there are several sizes.
  __device__ static void run(const SortStep& step) {
    __shared__ Shared shared;
    if (step.count <= kThreads * kFewItems) return sort<kFewItems>(step, shared);
    if (step.count <= kThreads * kMoreItems) return sort<kMoreItems>(step, shared);
    if (kManyItems == kMostItems || step.count <= kThreads * kManyItems)
      return sort<kManyItems>(step, shared);
    sort<kMostItems>(step, shared);
  }

 private:
  static constexpr std::uint32_t kThreads = SortStep::kShortThreads;
  static constexpr std::uint32_t kFewItems = 5;
  static constexpr std::uint32_t kMoreItems = 9;
  static constexpr std::uint32_t kManyItems = 19;
  static constexpr std::uint32_t kMostItems = SortStep::most_short_keys(sizeof(Word)) / kThreads;

  /// Where a key came from. It stands for a value of either size.
  using Origin = std::uint16_t;
  template <std::uint32_t kItems>
  using Sorter = BlockSort<Word, Origin, kThreads, kItems>;
  union Shared {
    typename Sorter<kFewItems>::Storage few;
    typename Sorter<kMoreItems>::Storage more;
    typename Sorter<kManyItems>::Storage many;
    typename Sorter<kMostItems>::Storage most;
  };

  template <std::uint32_t kItems>
  __device__ static void sort(const SortStep& step, Shared& shared) {
    auto& storage = reinterpret_cast<typename Sorter<kItems>::Storage&>(shared);
    const auto count = static_cast<std::uint32_t>(step.count);
    Word keys[kItems];
    Origin origins[kItems];
#pragma unroll
    for (std::uint32_t k = 0; k < kItems; ++k) {
      // Keys past the end are the greatest, so they stay past the end.
      const std::uint32_t i = threadIdx.x * kItems + k;
      keys[k] = i < count ? step.order.key_of(array_at<Word>(step.src.keys)[i])
                          : static_cast<Word>(~Word{0});
      origins[k] = static_cast<Origin>(i);
    }
    if (step.value_bytes == 0) {
      Sorter<kItems>::sort(keys, storage);
    } else {
      prefetch_in_block(step.src.values, count * step.value_bytes);
      Sorter<kItems>::sort(keys, origins, storage);
    }
    for_each_sorted<kItems>(count, [&](std::uint32_t k, std::uint32_t rank) {
      array_at<Word>(step.dst.keys)[rank] = step.order.bits_of(keys[k]);
    });
    if (step.value_bytes == 4) move_values<std::uint32_t>(step, count, origins);
    if (step.value_bytes == 8) move_values<std::uint64_t>(step, count, origins);
  }

  template <std::uint32_t kItems, class Body>
  __device__ static void for_each_sorted(std::uint32_t count, const Body& body) {
#pragma unroll
    for (std::uint32_t k = 0; k < kItems; ++k) {
      const std::uint32_t rank = k * kThreads + threadIdx.x;
      if (rank < count) body(k, rank);
    }
  }

  template <class Value, std::uint32_t kItems>
  __device__ static void move_values(const SortStep& step, std::uint32_t count,
                                     const Origin (&origins)[kItems]) {
    Value values[kItems];
    for_each_sorted<kItems>(count, [&](std::uint32_t k, std::uint32_t /*rank*/) {
      values[k] = array_at<Value>(step.src.values)[origins[k]];
    });
    __syncthreads();
    for_each_sorted<kItems>(count, [&](std::uint32_t k, std::uint32_t rank) {
      array_at<Value>(step.dst.values)[rank] = values[k];
    });
  }
};

}  // namespace apse::impl::device
