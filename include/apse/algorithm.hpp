// Reducing, scanning and sorting whole arrays. <apse/algorithm.h> has the rules.
//
// Each takes one-dimensional arrays, or slices without gaps, at any place, and runs where its
// source lives. On a GPU all but reduce() return once they are queued.
#pragma once

#include <apse/algorithm.h>

#include <apse/detail/region.hpp>
#include <apse/element.hpp>
#include <apse/error.hpp>
#include <apse/slice.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

namespace apse {

enum class order : std::uint32_t {
  ascending = APSE_SORT_ASCENDING,
  descending = APSE_SORT_DESCENDING
};

namespace detail {

template <class Sequence>
using element_of = typename std::remove_cvref_t<Sequence>::value_type;

/// An array, or a slice, whose elements may be written.
template <class Sequence>
concept writable = requires(Sequence& elements) {
  { elements[all] } -> std::same_as<slice<element_of<Sequence>, 1>>;
};

struct run_of_elements {
  apse_ptr first;
  std::size_t count;
};

template <class T, int N>
run_of_elements as_run(const char* call, const slice<T, N>& elements) {
  if (elements.region_.has_gaps()) {
    throw error{APSE_ERR_INVALID, std::string{call} + ": the slice " +
                                      to_string(elements.domain()) +
                                      " has gaps; assign it to an array first"};
  }
  return {elements.ptr(), static_cast<std::size_t>(elements.size())};
}

template <class To, class From>
void scan(const char* call, op operation, To& to, const From& from, std::uint32_t flags) {
  static_assert(std::is_same_v<element_of<To>, element_of<From>>, "the types must match");
  require_same_shape(call, to.domain(), from.domain());
  const run_of_elements source = as_run(call, from[all]);
  check(apse_scan(static_cast<apse_op>(operation), type_of<element_of<To>>(),
                  as_run(call, to[all]).first, source.first, source.count, flags));
}

}  // namespace detail

/// Combines all elements, in any number of dimensions, and returns with the result.
template <class Elements>
[[nodiscard]] detail::element_of<Elements> reduce(op operation, const Elements& elements) {
  using T = detail::element_of<Elements>;
  const detail::run_of_elements source = detail::as_run("reduce", elements[all]);
  T value{};
  check(apse_reduce(static_cast<apse_op>(operation), detail::type_of<T>(), source.first,
                    source.count, &value, nullptr));
  return value;
}

/// `to[i]` combines the elements up to `from[i]`. The two may be the same.
template <detail::writable To, class From>
void inclusive_scan(op operation, To&& to, const From& from) {
  detail::scan("inclusive_scan", operation, to, from, APSE_SCAN_INCLUSIVE);
}

/// Likewise, but without `from[i]` itself.
template <detail::writable To, class From>
void exclusive_scan(op operation, To&& to, const From& from) {
  detail::scan("exclusive_scan", operation, to, from, APSE_SCAN_EXCLUSIVE);
}

/// Sorts numbers in place.
template <detail::writable Keys>
void sort(Keys&& keys, order direction = order::ascending) {
  const detail::run_of_elements run = detail::as_run("sort", keys[all]);
  check(apse_sort(detail::type_of<detail::element_of<Keys>>(), run.first, run.first, run.count,
                  static_cast<std::uint32_t>(direction)));
}

/// Likewise, and moves a value of 4 or 8 bytes with each key. Equal keys keep their order.
template <detail::writable Keys, detail::writable Values>
void sort_by_key(Keys&& keys, Values&& values, order direction = order::ascending) {
  constexpr std::size_t value_bytes = sizeof(detail::element_of<Values>);
  static_assert(value_bytes == 4 || value_bytes == 8, "for larger values, sort their indices");
  if (keys.size() != values.size()) {
    throw error{APSE_ERR_INVALID, "sort_by_key: there are " + std::to_string(keys.size()) +
                                      " keys for " + std::to_string(values.size()) + " values"};
  }
  const detail::run_of_elements by = detail::as_run("sort_by_key", keys[all]);
  const apse_ptr moved = detail::as_run("sort_by_key", values[all]).first;
  check(apse_sort_pairs(detail::type_of<detail::element_of<Keys>>(), by.first, by.first,
                        value_bytes, moved, moved, by.count,
                        static_cast<std::uint32_t>(direction)));
}

}  // namespace apse
