// The tree of a whole-array expression, in its three states: with slices as leaves, which can be
// sent; bound to the memory of one part; and with a few elements of each leaf in registers.
//
// Each node has `visit(f)`, which calls `f` with each array from left to right; `bind(regions)`,
// which takes their memory in that order; and once bound `at(position)` and `load<K>(first)`.
#pragma once

#include <apse/dist_loop.h>

#include <apse/detail/compiler.hpp>
#include <apse/dist/scalar.hpp>
#include <apse/dist/slice.hpp>
#include <apse/domain.hpp>
#include <apse/slice.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace apse::dist::detail {

/// What one instruction loads or stores.
inline constexpr std::size_t pack_bytes = 16;

/// How many elements go into one pack, where T is the largest type.
template <class T>
inline constexpr int pack_size = std::is_arithmetic_v<T> ? static_cast<int>(pack_bytes / sizeof(T))
                                                         : 1;

template <class T, int K>
struct alignas(sizeof(T) * K) pack {
  T values[K];  // NOLINT(*-c-arrays): as in point

  [[nodiscard]] APSE_KERNEL T at(int k) const { return values[k]; }
};

template <class T>
struct constant {
  static constexpr int rank = 0;
  static constexpr int most_in_pack = pack_bytes;
  T value;

  template <class Visit>
  void visit(Visit& /*visit*/) const {}
  constant bind(const apse_region*& /*next*/) const { return *this; }
  template <int K>
  [[nodiscard]] APSE_KERNEL constant load(std::int64_t /*first*/) const {
    return *this;
  }
  template <class Position>
  [[nodiscard]] APSE_KERNEL T at(const Position& /*position*/) const {
    return value;
  }
};

template <class R>
struct scalar_memory {
  using value_type = std::remove_cvref_t<decltype(std::declval<const R&>().value())>;
  static constexpr int most_in_pack = pack_bytes;
  const R* copy;
  value_type fetched;  ///< If that is null.

  template <int K>
  [[nodiscard]] APSE_KERNEL constant<value_type> load(std::int64_t first) const {
    return {at(first)};
  }
  template <class Position>
  [[nodiscard]] APSE_KERNEL value_type at(const Position& /*position*/) const {
    return copy != nullptr ? copy->value() : fetched;
  }
};

template <class R>
struct scalar_leaf {
  static constexpr int rank = 0;
  scalar_view<R> view;

  template <class Visit>
  void visit(Visit& /*visit*/) const {}
  /// The nearest copy is the box that a bound view calls its own, unless this place cannot map it.
  scalar_memory<R> bind(const apse_region*& /*next*/) const {
    const apse_global_view& copies = view.copies_.raw_;
    if (copies.origin != 0) return {reinterpret_cast<const R*>(copies.origin), {}};
    return {nullptr, slice<const R>{copies.slice}.get({0}).value()};
  }
};

/// One part's elements, by their positions in it.
template <class T, int N>
struct part_memory {
  static constexpr int most_in_pack = pack_size<T>;
  T* first;
  point<N> pitches;

  static part_memory of(const apse_region& raw) {
    return {reinterpret_cast<T*>(raw.first.addr), read_region<N>(raw, sizeof(T)).pitches};
  }

  [[nodiscard]] APSE_KERNEL T& at(const point<N>& position) const {
    std::int64_t offset = 0;
    for (int d = 0; d < N; ++d) offset += position[d] * pitches[d];
    return first[offset];
  }
  /// These two are for elements in C's order, with no gaps.
  [[nodiscard]] APSE_KERNEL T& at(std::int64_t position) const { return first[position]; }
  template <int K>
  [[nodiscard]] APSE_KERNEL auto load(std::int64_t position) const {
    return *reinterpret_cast<const pack<std::remove_const_t<T>, K>*>(first + position);
  }
};

/// A local or distributed slice.
template <class Slice>
struct array_leaf {
  static constexpr int rank = Slice::rank;
  Slice elements;

  template <class Visit>
  void visit(Visit& visit) const {
    visit(elements);
  }
  auto bind(const apse_region*& next) const {
    return part_memory<const typename Slice::value_type, rank>::of(*next++);
  }
};

template <std::size_t kPosition, class Tree>
struct child {
  Tree tree;
};

template <class Operator, class Positions, class... Trees>
struct node_at;
template <class Operator, class... Trees>
using node = node_at<Operator, std::index_sequence_for<Trees...>, Trees...>;

/// `Operator::at(position, children...)` evaluates only the children that it needs.
template <class Operator, std::size_t... k, class... Trees>
struct node_at<Operator, std::index_sequence<k...>, Trees...> : child<k, Trees>... {
  template <class Visit>
  void visit(Visit& visit) const {
    (this->child<k, Trees>::tree.visit(visit), ...);
  }
  auto bind(const apse_region*& next) const {
    // Braces keep the order.
    return node<Operator, decltype(std::declval<const Trees&>().bind(next))...>{
        {this->child<k, Trees>::tree.bind(next)}...};
  }
  template <int K>
  [[nodiscard]] APSE_KERNEL auto load(std::int64_t first) const {
    return node<Operator, decltype(std::declval<const Trees&>().template load<K>(first))...>{
        {this->child<k, Trees>::tree.template load<K>(first)}...};
  }
  template <class Position>
  [[nodiscard]] APSE_KERNEL auto at(const Position& position) const {
    return Operator::at(position, this->child<k, Trees>::tree...);
  }
};

/// Whether it has no distributed array and no scalar, which only a loop's plan can bind.
template <class Tree>
inline constexpr bool is_local = false;
template <class T>
inline constexpr bool is_local<constant<T>> = true;
template <class T, int N>
inline constexpr bool is_local<array_leaf<apse::slice<T, N>>> = true;
template <class Operator, class Positions, class... Trees>
inline constexpr bool is_local<node_at<Operator, Positions, Trees...>> = (is_local<Trees> && ...);

/// How many elements of a bound tree one load() can take.
template <class Tree>
inline constexpr int most_in_pack = Tree::most_in_pack;
template <class Operator, class Positions, class... Trees>
inline constexpr int most_in_pack<node_at<Operator, Positions, Trees...>> =
    std::min({most_in_pack<Trees>...});

}  // namespace apse::dist::detail
