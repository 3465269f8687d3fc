// One tile of a scan, which reads and writes each element once.
//
// The usual look-back combines whichever results happen to be ready, so it rounds differently from
// run to run. Here tiles form fixed groups. A tile combines, in a fixed tree, the result of all
// earlier groups and the totals of the earlier tiles of its own.
#pragma once

#include "runtime/algorithm/device/primitives.hpp"
#include "runtime/algorithm/steps.hpp"

namespace apse::impl::device {

/// Each word of a notice has half an element and this mark, so that it needs no fence.
inline constexpr std::uint64_t kPosted = std::uint64_t{1} << 32;

template <class Word>
__device__ void post(ScanStep::Notice& notice, Word element) {
  const std::uint64_t bits = element;
  publish(&notice.low, kPosted | bits % kPosted);
  if constexpr (sizeof(Word) == 8) publish(&notice.high, kPosted | bits / kPosted);
}

template <class Word>
__device__ Word await(const ScanStep::Notice& notice) {
  for (;;) {
    const std::uint64_t low = peek(&notice.low);
    const std::uint64_t high = sizeof(Word) == 8 ? peek(&notice.high) : kPosted;
    if ((low & high & kPosted) != 0) return static_cast<Word>(high << 32 | low % kPosted);
  }
}

/// Tells later tiles of this one's `total`, and returns the result of the earlier ones.
template <class Word, class Combine, class Value>
__device__ Value carry_into(std::uint32_t tile, ScanStep::Notice* notices, Value total,
                            Value identity, Combine combine) {
  constexpr std::uint32_t kGroup = ScanStep::kThreads;
  const std::uint32_t rank = tile % kGroup;
  const bool ends_group = rank == kGroup - 1;
  if (threadIdx.x == 0 && !ends_group) post(notices[tile], combine.lower(total));

  // This reaches back to the end of the group before, whose notice covers all that precedes it.
  Value earlier = identity;
  if (threadIdx.x <= rank && threadIdx.x < tile) {
    earlier = combine.lift(await<Word>(notices[tile - 1 - threadIdx.x]), 0);
  }
  earlier = block_reduce<kGroup>(earlier, combine);
  __shared__ Value carry;
  if (threadIdx.x == 0) {
    carry = earlier;
    if (ends_group) post(notices[tile], combine.lower(combine(earlier, total)));
  }
  __syncthreads();
  return carry;
}

/// Narrow elements move four bytes at a time.
template <class Word>
struct alignas(sizeof(Word) == 8 ? 8 : 4) Pack {
  static constexpr std::uint32_t kSize = sizeof(Word) == 8 ? 1 : 4 / sizeof(Word);
  Word words[kSize];
};

/// The shared memory through which a tile's elements pass.
template <class Word>
struct ScanTile {
  static constexpr std::uint32_t kThreads = ScanStep::kThreads;
  static constexpr std::uint32_t kSize = kThreads * ScanStep::items_per_thread(sizeof(Word));
  static constexpr std::uint32_t kPacks = kSize / kThreads / Pack<Word>::kSize;  ///< Of a thread.

  __device__ void load(const Word* src, std::uint32_t length, Word padding) {
    if (!moves_in_packs(src, length)) {
#pragma unroll kPacks
      for (std::uint32_t at = threadIdx.x; at < kSize; at += kThreads)
        element(at) = at < length ? src[at] : padding;
      return;
    }
    const auto* const own = reinterpret_cast<const Pack<Word>*>(src) + threadIdx.x;
    Pack<Word> loaded[kPacks];
#pragma unroll
    for (std::uint32_t i = 0; i < kPacks; ++i)
      loaded[i] = has_pack(i, length) ? own[i * kThreads] : Pack<Word>{{padding}};
#pragma unroll
    for (std::uint32_t i = 0; i < kPacks; ++i) packs[i * kThreads + threadIdx.x] = loaded[i];
  }

  __device__ void store(Word* dst, std::uint32_t length) {
    if (!moves_in_packs(dst, length)) {
#pragma unroll 4
      for (std::uint32_t at = threadIdx.x; at < length; at += kThreads) dst[at] = element(at);
      return;
    }
    auto* const own = reinterpret_cast<Pack<Word>*>(dst) + threadIdx.x;
#pragma unroll
    for (std::uint32_t i = 0; i < kPacks; ++i) {
      if (has_pack(i, length)) own[i * kThreads] = packs[i * kThreads + threadIdx.x];
    }
  }

  Pack<Word> packs[kThreads * kPacks];

 private:
  __device__ static bool moves_in_packs(const Word* first, std::uint32_t length) {
    return Pack<Word>::kSize == 1 ||
           (length == kSize && reinterpret_cast<Address>(first) % sizeof(Pack<Word>) == 0);
  }
  __device__ static bool has_pack(std::uint32_t i, std::uint32_t length) {
    return Pack<Word>::kSize > 1 || i * kThreads + threadIdx.x < length;
  }
  __device__ Word& element(std::uint32_t at) {
    return packs[at / Pack<Word>::kSize].words[at % Pack<Word>::kSize];
  }
};

template <class Word>
__device__ void scan_tile(const ScanStep& step) {
  using Tile = ScanTile<Word>;
  __shared__ Tile elements;

  const std::uint32_t tile = take_tile(array_at<std::uint32_t>(step.notices));
  const std::uint64_t first = std::uint64_t{tile} * Tile::kSize;
  const std::uint32_t length = length_of_tile(step.count - first, Tile::kSize);
  elements.load(array_at<Word>(step.src) + first, length, static_cast<Word>(step.op.identity));
  __syncthreads();

  with_operator<Word>(step.op, [&](auto combine) {
    Pack<Word>* const run = elements.packs + threadIdx.x * Tile::kPacks;
    const auto identity = identity_of<Word>(step.op, combine);
    auto total = identity;
#pragma unroll 7
    for (std::uint32_t i = 0; i < Tile::kPacks; ++i) {
      const Pack<Word> pack = run[i];
      for (const Word word : pack.words) total = combine(total, combine.lift(word, 0));
    }
    auto before = block_scan<Tile::kThreads>(total, identity, combine, total);
    if (gridDim.x > 1) {
      auto* const notices = array_at<ScanStep::Notice>(step.notices) + 1;
      before = combine(carry_into<Word>(tile, notices, total, identity, combine), before);
    }
    before = combine(combine.lift(static_cast<Word>(step.start), 0), before);
#pragma unroll 7
    for (std::uint32_t i = 0; i < Tile::kPacks; ++i) {
      Pack<Word> pack = run[i];
      for (Word& word : pack.words) {
        const auto after = combine(before, combine.lift(word, 0));
        word = combine.lower(step.is_exclusive ? before : after);
        before = after;
      }
      run[i] = pack;
    }
  });
  __syncthreads();
  elements.store(array_at<Word>(step.dst) + first, length);
}

}  // namespace apse::impl::device
