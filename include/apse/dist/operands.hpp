// The arrays that a distributed loop works on.
#pragma once

#include <apse/dist_loop.h>

#include <apse/detail/misuse.hpp>
#include <apse/dist/array.hpp>
#include <apse/dist/detail/handles.hpp>
#include <apse/dist/domain.hpp>
#include <apse/error.hpp>
#include <apse/place.hpp>
#include <apse/slice.hpp>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace apse::dist {

namespace detail {

enum class usage : std::uint8_t {
  aligned = APSE_USE_PART,
  with_halo = APSE_USE_PART_WITH_HALO,
  any_indices = APSE_USE_ANY_PART
};

/// What to add to the message of a view that has halted, if it is of one of an array's parts.
/// A kernel's view knows nothing of the other parts.
template <int N>
[[gnu::cold, gnu::noinline]] std::string owner_text(std::string_view halt, apse_dist_array array,
                                                    const dist::domain<N>& spread,
                                                    std::size_t element_bytes) {
  constexpr std::string_view before = " view: index ";
  const std::string text = ' ' + std::string{halt};
  const std::size_t start = text.rfind(before);
  bool is_own = false;
  for (const std::int64_t k : range{std::ssize(spread.parts())}) {
    apse_region found{};
    check(apse_dist_get_part(array, k, APSE_READ, &found));
    const std::string part = to_string(read_region<N>(found, element_bytes).indices);
    is_own = is_own || halt.ends_with(" for " + part) || halt.ends_with(" of " + part);
  }
  if (!is_own || start == std::string::npos || halt.find("global view") != std::string_view::npos)
    return {};

  point<N> index{};
  char* next = const_cast<char*>(&text[start + before.size()]) - (N == 1 ? 1 : 0);
  for (std::int64_t& coordinate : index.coordinates) coordinate = std::strtoll(next + 1, &next, 10);
  if (!spread.indices().contains(index))
    return ", a part of an array over " + to_string(spread.indices());
  const bool is_write = halt.find("is written in") != std::string_view::npos;
  return ", the part at that place with its halo. The element is on " +
         to_string(spread.owner(index)) + ": use a global view" +
         (is_write ? "" : ", or a wider halo");
}

template <class T, int N, usage kUsage>
struct operand {
  using slice_type = apse::slice<T, N>;
  using read_only = apse::slice<const T, N>;
  static constexpr usage use = kUsage;

  const array<std::remove_const_t<T>, N>* source;

  [[nodiscard]] apse_operand raw(bool is_only_read) const {
    return {(*source)[all].raw(), static_cast<apse_operand_use>(kUsage),
            is_only_read ? apse_access{APSE_READ} : slice_type::access};
  }

  [[nodiscard]] std::string owner_text(std::string_view halt) const {
    return detail::owner_text(halt, source->raw(), source->distributed_domain(), sizeof(T));
  }
};

template <class T, int N>
operand<T, N, usage::aligned> as_operand(array<T, N>& elements) {
  return {&elements};
}
template <class T, int N>
operand<const T, N, usage::aligned> as_operand(const array<T, N>& elements) {
  return {&elements};
}
template <class T, int N>
auto as_operand(const array<T, N>&& temporary) {
  return as_operand(apse::detail::refuse_temporary(temporary));
}
template <class Other>
operand<int, 1, usage::aligned> as_operand(const Other& /*other*/) {
  static_assert(apse::detail::never<Other>,
                "views() takes whole dist::arrays, with_halo(a) and local_part(a); for a slice, "
                "loop over its distributed_domain() and use its global()");
  return {};
}
template <class T, int N, usage kUsage>
operand<T, N, kUsage> as_operand(operand<T, N, kUsage> marked) {
  return marked;
}

template <bool kChecks, class... Operands>
struct operand_list {
  std::tuple<Operands...> operands;

  /// The same loop, in which the views do not check their indices.
  [[nodiscard]] operand_list<false, Operands...> unchecked() const { return {operands}; }
};

}  // namespace detail

/// The arrays whose parts a loop's body gets. Each place must hold the indices that it runs, unless
/// the array is replicated; otherwise the loop is an error. A stale halo is exchanged first. An
/// index outside a part and its halo halts the loop, as does a write to a neighbour's element in
/// the halo, unless this is followed by `.unchecked()`.
template <class... Arrays>
[[nodiscard]] auto views(Arrays&&... arrays) {
  return detail::operand_list<true, decltype(detail::as_operand(std::declval<Arrays>()))...>{
      {detail::as_operand(std::forward<Arrays>(arrays))...}};
}

namespace detail {
using dist::views;  // So that a call with only marked arrays finds it unqualified too.
}

/// Among views(), an array that the loop reads around each point, as far as its halo's width, and
/// does not write. The halos are exchanged while the points that do not need them run.
template <class T, int N>
[[nodiscard]] detail::operand<const T, N, detail::usage::with_halo> with_halo(
    array<T, N>& elements) {
  return {&elements};
}

/// Among views(), whichever part of an array a place holds, unrelated to the loop's indices.
template <class T, int N>
[[nodiscard]] detail::operand<T, N, detail::usage::any_indices> local_part(array<T, N>& elements) {
  return {&elements};
}
template <class T, int N>
[[nodiscard]] detail::operand<const T, N, detail::usage::any_indices> local_part(
    const array<T, N>& elements) {
  return {&elements};
}
template <class T, int N>
auto local_part(const array<T, N>&& temporary) {
  return local_part(apse::detail::refuse_temporary(temporary));
}

}  // namespace apse::dist
