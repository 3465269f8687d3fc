// The threads that share an index of a loop over teams().
#pragma once

#include <apse/block.hpp>
#include <apse/detail/compiler.hpp>
#include <apse/reducers.hpp>

#include <cstdint>
#include <type_traits>

namespace apse::dist {

#ifdef APSE_DETAIL_DEVICE_COMPILER
namespace detail {

/// The value of the lane whose number differs in the bit `distance`, in a team of `size`.
template <class T>
__device__ T from_other_lane(const T& own, int distance, int size) {
  unsigned words[(sizeof(T) + 3) / 4]{};  // NOLINT(*-c-arrays)
  __builtin_memcpy(words, &own, sizeof(T));
  for (unsigned& word : words) {
#ifdef APSE_DETAIL_CUDA
    const unsigned lanes = ~0U >> (32 - size) << (threadIdx.x % 32 & ~(size - 1));
    word = __shfl_xor_sync(lanes, word, distance);
#else
    word = __shfl_xor(word, distance, size);
#endif
  }
  T other;
  __builtin_memcpy(static_cast<void*>(&other), words, sizeof(T));
  return other;
}

}  // namespace detail
#endif

/// What one thread knows of those that share its index. On the CPU each is alone in its team.
class team {
 public:
  static constexpr int most_lanes = 32;

  /// For `forall`.
  team() = default;
  APSE_KERNEL team(int lane, int size) : lane_{lane}, size_{size} {}

  /// From 0 to size() - 1.
  [[nodiscard]] APSE_KERNEL int lane() const { return lane_; }
  [[nodiscard]] APSE_KERNEL int size() const { return size_; }
  [[nodiscard]] APSE_KERNEL bool is_first() const { return lane_ == 0; }

  /// This lane's share of [first, last), as block::split() gives it.
  template <class First, class Last>
  [[nodiscard]] APSE_KERNEL auto split(First first, Last last) const {
    return apse::block<>{nullptr, lane_, size_, nullptr}.split(first, last);
  }

  /// Gives every lane the merged values of all, with the same bits from run to run. Each must reach
  /// it. It orders no memory.
  template <reducer R>
  [[nodiscard]] APSE_KERNEL R merge(R own) const {
#ifdef APSE_DETAIL_ON_DEVICE
    for (int distance = 1; distance < size_; distance *= 2) {
      const R other = detail::from_other_lane(own, distance, size_);
      // Both lanes of a pair merge in the same order.
      const bool is_upper = (lane_ & distance) != 0;
      const R upper = is_upper ? own : other;
      if (is_upper) own = other;
      own.merge(upper);
    }
#endif
    return own;
  }

  /// Gives every lane the sum of `term(k)` over [first, last). Each must reach it.
  template <class Term>
  [[nodiscard]] APSE_KERNEL auto sum(std::int64_t first, std::int64_t last,
                                     const Term& term) const {
    apse::sum<std::decay_t<decltype(term(first))>> own;
    std::int64_t k = first + lane_;
#ifdef APSE_DETAIL_ON_DEVICE
    // Two terms in flight hide the latency, and more would cost registers.
#pragma unroll 1
    for (; k + size_ < last; k += 2 * size_) own += term(k) + term(k + size_);
    if (k < last) own += term(k);
#else
    for (; k < last; ++k) own += term(k);
#endif
    return merge(own).value();
  }

 private:
  int lane_ = 0;
  int size_ = 1;
};

}  // namespace apse::dist
