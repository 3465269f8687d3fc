// An array whose parts live at several places.
#pragma once

#include <apse/dist.h>

#include <apse/array.hpp>
#include <apse/detail/loan.hpp>
#include <apse/detail/misuse.hpp>
#include <apse/dist/detail/handles.hpp>
#include <apse/dist/domain.hpp>
#include <apse/dist/global_view.hpp>
#include <apse/dist/halo.hpp>
#include <apse/dist/slice.hpp>
#include <apse/element.hpp>
#include <apse/error.hpp>
#include <apse/wire.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

namespace apse::dist {

namespace detail {
/// A distributed slice, or an expression that has one.
template <class Source>
concept has_distribution = requires(const Source& source) {
  source[all].distributed_domain();
};
}  // namespace detail

/// One element for each point of a distributed domain, at the place that has the point.
///
/// One task makes it, on any locale, and unless the domain is collective() no other needs to take
/// part. Whatever touches the elements follows the task's earlier operations. Several tasks may use
/// it at once as long as none replaces it or writes what another reads. It is lent as an argument
/// of an `on`, and changes owner as a result. It may be destroyed while its loops are queued.
template <class T, int N = 1>
class array {
  static_assert(std::is_trivially_copyable_v<T>, "elements travel between places as bytes");

 public:
  using value_type = T;
  static constexpr int rank = N;

  /// No elements, and no distribution until another distributed array is assigned to it.
  array() = default;

  /// A halo is an error on a cyclic domain.
  array(dist::domain<N> indices, uninitialized_t /*unused*/, const halo& border = {})
      : array(std::move(indices), border, apse_dist_info{}) {}
  /// The halos start with `value` too.
  array(dist::domain<N> indices, const T& value, const halo& border = {})
      : array(std::move(indices), border, starting_with(value)) {}
  explicit array(dist::domain<N> indices, const halo& border = {})
      : array(std::move(indices), T{}, border) {}

  /// An array in memory that outlives it: a slice for each part, with its halo. On a collective
  /// domain each locale lists only its own parts. A slice of another shape or place is an error.
  [[nodiscard]] static array over(dist::domain<N> indices,
                                  const std::vector<apse::slice<T, N>>& parts,
                                  const halo& border = {}) {
    std::vector<apse_region> memory(parts.size() + 1);  // So that it is not null.
    for (std::size_t k = 0; k < parts.size(); ++k)
      memory[k] = detail::write_region(parts[k].region_);
    apse_dist_info info{};
    info.parts = memory.data();
    info.part_count = std::ssize(parts);
    return {std::move(indices), border, info};
  }

  /// From the C ABI: takes over the whole of a new array.
  [[nodiscard]] static array adopt(const apse_dist_slice& whole) {
    array made;
    made.handle_ = {whole, /*is_owned=*/true};
    made.indices_ = slice<T, N>{whole}.distributed_domain();
    return made;
  }

  /// A copy with the same distribution, halos included.
  array(const array& other) : indices_{other.indices_} {
    if (other.handle_.is_null()) return;
    apse_dist_slice whole{};
    check(apse_dist_clone(other.raw(), APSE_DIST_WAIT, &whole));
    handle_ = {whole, /*is_owned=*/true};
  }
  /// The value of an expression, distributed as its first distributed operand is.
  template <detail::has_distribution Expression>
  requires Expression::is_expression array(const Expression& source)  // NOLINT(*-explicit-*)
      : array(source.distributed_domain(), uninitialized) {
    (*this)[all] = source;
  }
  array(array&& other) noexcept { swap(other); }
  ~array() = default;

  /// Copies the elements of any array, slice or expression of the same shape, and keeps its own
  /// distribution.
  array& operator=(const array& other) {
    if (handle_.is_null()) {
      array{other}.swap(*this);
    } else if (this != &other) {
      (*this)[all] = other;
    }
    return *this;
  }
  template <class Source>
  requires requires(const Source& source) { source[all]; }
  array& operator=(const Source& source) {
    if constexpr (detail::has_distribution<Source>) {
      if (handle_.is_null()) array(source[all].distributed_domain(), uninitialized).swap(*this);
    }
    (*this)[all] = source;
    return *this;
  }
  /// Takes over the elements with their distribution and halo.
  array& operator=(array&& other) noexcept {
    array{std::move(other)}.swap(*this);
    return *this;
  }

  void swap(array& other) noexcept {
    std::swap(indices_, other.indices_);
    handle_.swap(other.handle_);
  }

  /// Brings every halo up to date. A `forall` does that by itself where one is stale.
  void exchange_halos() {
    if (!handle_.is_null()) check(apse_dist_exchange_halos(raw(), APSE_DIST_WAIT));
  }

  /// Sets each element of every replica to the combination of all replicas' values, and returns
  /// when that is done. An array that is not replicated is an error.
  void combine(op operation) {
    check(apse_dist_combine(static_cast<apse_op>(operation), apse::detail::type_of<T>(), raw()));
  }

  /// The indices, and how they are dealt out.
  [[nodiscard]] const apse::domain<N>& domain() const { return indices_.indices(); }
  [[nodiscard]] const dist::domain<N>& distributed_domain() const { return indices_; }
  [[nodiscard]] std::int64_t size() const { return indices_.size(); }
  /// For the C ABI.
  [[nodiscard]] apse_dist_array raw() const { return handle_.whole().array; }

  /// The part of the domain's k-th place, with its halo. There being no such part is an error.
  [[nodiscard]] apse::slice<T, N> part(std::size_t k) & { return stored_part<T>(k); }
  [[nodiscard]] apse::slice<const T, N> part(std::size_t k) const& {
    return stored_part<const T>(k);
  }

  /// See dist::slice for these.
  [[nodiscard]] slice<T, N> operator[](all_t /*unused*/) & { return slice<T, N>{whole()}; }
  [[nodiscard]] slice<const T, N> operator[](all_t /*unused*/) const& {
    return slice<const T, N>{whole()};
  }
  template <apse::detail::indices_of_rank<N> Indices>
  [[nodiscard]] slice<T, N> operator[](const Indices& subset) & {
    return (*this)[all][subset];
  }
  template <apse::detail::indices_of_rank<N> Indices>
  [[nodiscard]] slice<const T, N> operator[](const Indices& subset) const& {
    return (*this)[all][subset];
  }
  template <class... Selectors>
  [[nodiscard]] auto select(const Selectors&... selectors) & {
    return (*this)[all].select(selectors...);
  }
  template <class... Selectors>
  [[nodiscard]] auto select(const Selectors&... selectors) const& {
    return (*this)[all].select(selectors...);
  }
  [[nodiscard]] global_view<T, N> global() & { return (*this)[all].global(); }
  [[nodiscard]] global_view<const T, N> global() const& { return (*this)[all].global(); }
  void fill(const T& value) { (*this)[all].fill(value); }
  [[nodiscard]] T get(const point<N>& index) const { return (*this)[all].get(index); }
  void put(const point<N>& index, const T& value) { (*this)[all].put(index, value); }
  void copy_to(const apse::slice<T, N>& destination) const { (*this)[all].copy_to(destination); }

  /// No slice of a temporary array compiles.
  template <apse::detail::names_a_part<N> Part>
  auto operator[](const Part& subset) const&& {
    return apse::detail::refuse_temporary(*this)[subset];
  }
  template <class... Selectors>
  [[nodiscard]] auto select(const Selectors&... selectors) const&& {
    return apse::detail::refuse_temporary(*this).select(selectors...);
  }
  template <class Self = array>
  [[nodiscard]] auto global() const&& {
    return apse::detail::refuse_temporary<Self>(*this).global();
  }
  template <class Self = array>
  [[nodiscard]] auto part(std::size_t k) const&& {
    return apse::detail::refuse_temporary<Self>(*this).part(k);
  }

 private:
  friend struct wire<array>;

  array(dist::domain<N> indices, const halo& border, apse_dist_info info)
      : indices_{std::move(indices)} {
    if (indices_.layout() == nullptr) return;
    info.size = sizeof info;
    info.layout = indices_.layout();
    info.element_bytes = sizeof(T);
    info.alignment = alignof(T);
    info.halo = border.raw<N>();
    if constexpr (std::is_arithmetic_v<T> && sizeof(T) <= 8) info.type = apse::detail::type_of<T>();
    handle_ = {info, APSE_DIST_WAIT | detail::value_flags<T>};
  }

  static apse_dist_info starting_with(const T& value) {
    apse_dist_info info{};
    info.value = std::addressof(value);
    return info;
  }

  [[nodiscard]] apse_dist_slice whole() const { return {raw(), detail::selection_of(domain())}; }

  template <class Element>
  [[nodiscard]] apse::slice<Element, N> stored_part(std::size_t k) const {
    apse_region found{};
    check(apse_dist_get_part(raw(), static_cast<std::int64_t>(k), apse::slice<Element, N>::access,
                             &found));
    detail::region<N> part = detail::read_region<N>(found, sizeof(T));
    part.lifetime = handle_.lifetime();
    return apse::slice<Element, N>{part};
  }

  dist::domain<N> indices_;
  detail::array_handle handle_;
};

template <class T, int N>
array(domain<N>, T) -> array<T, N>;
template <class T, int N>
array(domain<N>, T, halo) -> array<T, N>;

}  // namespace apse::dist

/// An array travels as its id. Its elements stay where they are.
template <class T, int N>
struct apse::wire<apse::dist::array<T, N>> {
  static void write(writer& out, const dist::array<T, N>& elements) {
    out.write(detail::slice_tag{.access = detail::array_access::access_of(out)});
    out.write(elements.whole());
    out.write(out.hands_over());
    if (!out.hands_over()) return;
    if (elements.handle_.is_lent()) {
      throw error{APSE_ERR_INVALID,
                  "dist::array: one that another locale has lent cannot be a result"};
    }
    // A result is about to be destroyed, whatever its type says.
    const_cast<dist::array<T, N>&>(elements).handle_.disown();
  }
  static dist::array<T, N> read(reader& in) {
    in.read<detail::slice_tag>();
    const dist::slice<T, N> whole{in.read<apse_dist_slice>()};
    dist::array<T, N> elements;
    elements.handle_ = {whole.raw(), in.read<bool>() && !whole.is_null()};
    elements.indices_ = whole.distributed_domain();
    return elements;
  }
};

namespace apse::detail {

template <class T, int N>
inline constexpr bool is_lendable<dist::array<T, N>> = true;

/// The lender would not hear of a swap or a move.
template <class T, int N>
class loan<dist::array<T, N>> : public no_loan {
 public:
  explicit loan(dist::array<T, N>& argument) : argument_{argument}, lent_{argument.raw()} {}

  void require_same_handle() const {
    if (argument_.raw().id == lent_.id) return;
    throw error{APSE_ERR_INVALID,
                "dist::array: another locale has lent one, and the body has swapped, moved or "
                "replaced it; assign its elements, swap it back, or return a new array"};
  }

 private:
  const dist::array<T, N>& argument_;
  apse_dist_array lent_;
};

}  // namespace apse::detail
