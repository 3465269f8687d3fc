// Whether a type certainly holds an address. pointer_free also rejects what it cannot search.
#pragma once

#include <apse/view.hpp>

#include <array>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>  // It needs the same concepts of ranges, and compiles much faster than <ranges>.
#include <type_traits>

namespace apse::detail {

template <class T, class... Members>
constexpr bool has_member_with_pointer();

template <class T>
inline constexpr bool holds_pointer = std::is_pointer_v<T> ||
                                      std::is_member_function_pointer_v<T> ||
                                      (std::ranges::enable_borrowed_range<T> &&
                                       std::ranges::contiguous_range<T>) ||
                                      has_member_with_pointer<T>();
template <class T, int N, layout kLayout>
inline constexpr bool holds_pointer<view<T, N, kLayout>> = true;
template <class T>
inline constexpr bool holds_pointer<std::reference_wrapper<T>> = true;
template <class T>
inline constexpr bool holds_pointer<std::optional<T>> = holds_pointer<T>;
template <class T, std::size_t kSize>
inline constexpr bool holds_pointer<std::array<T, kSize>> = holds_pointer<T>;

/// These initialise a member of an aggregate: any member, or one that holds no pointer.
struct any_member {
  template <class Member>
  operator Member() const;  // NOLINT(*-explicit-*)
};
struct plain_member {
  template <class Member>
  requires holds_pointer<Member>
  operator Member() const = delete;
  template <class Member>
  requires(!holds_pointer<Member>) operator Member() const;  // NOLINT(*-explicit-*)
};

/// Up to the 64th. Each element of a C array counts as one.
template <class T, class... Members>
concept has_next_member =
    std::is_aggregate_v<T> && !std::is_union_v<T> && (sizeof...(Members) < 64) && requires {
  T{Members{}..., any_member{}};
};

/// Looks at the members after `Members`.
template <class T, class... Members>
constexpr bool has_member_with_pointer() {
  if constexpr (!has_next_member<T, Members...>) {
    return false;
  } else if constexpr (!requires { T{Members{}..., plain_member{}}; }) {
    return true;
  } else {
    return has_member_with_pointer<T, Members..., any_member>();
  }
}

}  // namespace apse::detail
