// What a kernel captures of an array.
#pragma once

#include <apse/detail/compiler.hpp>
#include <apse/detail/view_checks.hpp>
#include <apse/domain.hpp>
#include <apse/range.hpp>

#include <bit>
#include <concepts>
#include <cstdint>
#include <type_traits>

namespace apse {

/// What a view may assume, and so how fast it finds an element.
enum class layout : std::uint8_t {
  rows,    ///< No index is skipped, and neighbours in the last dimension are side by side.
  strided  ///< Nothing.
};

namespace detail {

/// The distance in elements that one dimension's index adds, modulo 2^64 and without a division.
/// This one counts from index 0, so that a stencil's neighbours can share a product.
template <layout kLayout>
struct view_step {
  std::uint64_t pitch = 1;

  static view_step of(range /*indices*/, std::int64_t pitch) {
    return {static_cast<std::uint64_t>(pitch)};
  }
  APSE_KERNEL constexpr std::uint64_t operator()(std::int64_t index, range /*indices*/) const {
    return static_cast<std::uint64_t>(index) * pitch;
  }
};

/// A stride divides the distance exactly, so that is a shift and a product modulo 2^64.
template <>
struct view_step<layout::strided> {
  std::uint64_t factor = 1;
  int shift = 0;

  static view_step of(range indices, std::int64_t pitch) {
    const auto stride = static_cast<std::uint64_t>(indices.stride());
    const int shift = std::countr_zero(stride);
    const std::uint64_t odd = stride >> shift;
    std::uint64_t inverse = odd;  // Each of Newton's steps doubles the bits that are right.
    while (inverse * odd != 1) inverse *= 2 - inverse * odd;
    return {inverse * static_cast<std::uint64_t>(pitch), shift};
  }
  APSE_KERNEL constexpr std::uint64_t operator()(std::int64_t index, range indices) const {
    return (static_cast<std::uint64_t>(index - indices.first()) >> shift) * factor;
  }
};

}  // namespace detail

/// An address and the indices that it serves. It owns nothing and never waits.
///
/// For the CPU to touch a GPU's elements is an error, and so under APSE_CHECK is an index outside
/// the domain: APSE_ERR_HALT, as from APSE_ASSERT. Raw pointers, from data() or begin(), check
/// nothing, so that a host can hand them to a GPU's libraries.
template <class T, int N = 1, layout kLayout = layout::rows>
class view {
  static constexpr bool is_flat = N == 1 && kLayout == layout::rows;

 public:
  view() = default;

  /// Indices from 0.
  APSE_KERNEL constexpr view(T* data, std::int64_t size) requires(N == 1) : data_{data} {
    indices_[0].size_ = size;
  }

  /// `data` is the element at `indices.first()`, and `pitches` are the distances in elements
  /// between neighbours in each dimension. They must suit the layout.
  view(T* data, const apse::domain<N>& indices, const point<N>& pitches, bool is_on_gpu)
      : data_{data}, indices_{indices}, reach_{detail::reach_of(is_on_gpu)} {
    for (int d = 0; d < N; ++d) steps_[d] = detail::view_step<kLayout>::of(indices[d], pitches[d]);
    offset_of_first_ = offset_of(indices.first());
  }

  template <class Mutable, class = std::enable_if_t<std::is_same_v<const Mutable, T>>>
  APSE_KERNEL constexpr view(const view<Mutable, N, kLayout>& other)  // NOLINT(*-explicit-*): as T*
      : data_{other.data_},
        offset_of_first_{other.offset_of_first_},
        indices_{other.indices_},
        reach_{other.reach_} {
    for (int d = 0; d < N; ++d) steps_[d] = other.steps_[d];
  }

  template <std::convertible_to<std::int64_t>... Indices>
  APSE_KERNEL constexpr T& operator()(Indices... index) const {
    static_assert(sizeof...(Indices) == N, "give one index for each dimension");
    return (*this)[point<N>{static_cast<std::int64_t>(index)...}];
  }
  APSE_KERNEL constexpr T& operator[](std::int64_t index) const requires(N == 1) {
    return (*this)[point<1>{index}];
  }
  APSE_KERNEL constexpr T& operator[](const point<N>& index) const {
    if (!std::is_constant_evaluated()) detail::check_access(reach_, indices_, index);
    return data_[static_cast<std::int64_t>(offset_of(index) - offset_of_first_)];
  }

  [[nodiscard]] APSE_KERNEL constexpr const apse::domain<N>& domain() const { return indices_; }
  [[nodiscard]] APSE_KERNEL constexpr std::int64_t size() const { return indices_.size(); }
  /// The first element.
  [[nodiscard]] APSE_KERNEL constexpr T* data() const { return data_; }
  [[nodiscard]] APSE_KERNEL constexpr T* begin() const requires is_flat { return data_; }
  [[nodiscard]] APSE_KERNEL constexpr T* end() const requires is_flat { return data_ + size(); }

 private:
  template <class, int, layout>
  friend class view;

  [[nodiscard]] APSE_KERNEL constexpr std::uint64_t offset_of(const point<N>& index) const {
    std::uint64_t offset = 0;
    for (int d = 0; d < N; ++d) {
      offset += kLayout == layout::rows && d == N - 1 ? static_cast<std::uint64_t>(index[d])
                                                      : steps_[d](index[d], indices_[d]);
    }
    return offset;
  }

  T* data_ = nullptr;
  std::uint64_t offset_of_first_ = 0;
  apse::domain<N> indices_;
  detail::view_step<kLayout> steps_[N];  // NOLINT(*-c-arrays): as in point
  detail::reach reach_ = detail::reach::anywhere;
};

/// A view of any slice, or of an array whose domain has strides.
template <class T, int N = 1>
using strided_view = view<T, N, layout::strided>;

}  // namespace apse
