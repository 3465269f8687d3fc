// Operations in which one task of every locale takes part. <apse/collective.h> has the rules.
//
// A buffer is an array at any place of this locale, or a contiguous range: a view, span or vector.
#pragma once

#include <apse/collective.h>
#include <apse/memory.h>

#include <apse/array.hpp>
#include <apse/element.hpp>
#include <apse/error.hpp>
#include <apse/place.hpp>

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace apse {
namespace detail {

template <class T>
struct elements {
  static_assert(std::is_trivially_copyable_v<T>, "elements travel between places as bytes");
  using value_type = std::remove_const_t<T>;
  static constexpr bool are_writable = !std::is_const_v<T>;

  [[nodiscard]] std::size_t bytes() const { return count * sizeof(T); }

  apse_ptr first;
  std::size_t count;
};

template <class T>
elements<T> elements_of(array<T>& buffer) {
  return {buffer.ptr(), static_cast<std::size_t>(buffer.size())};
}

template <class T>
elements<const T> elements_of(const array<T>& buffer) {
  return {buffer.ptr(), static_cast<std::size_t>(buffer.size())};
}

template <class Range, class T = std::remove_pointer_t<decltype(std::data(std::declval<Range&>()))>>
elements<T> elements_of(Range& buffer) {
  apse_ptr block{};
  check(apse_find_block(std::data(buffer), &block, nullptr));
  const place where = block.addr != 0 ? place{block.place} : here().host();
  return {{where, reinterpret_cast<std::uint64_t>(std::data(buffer))},
          static_cast<std::size_t>(std::size(buffer))};
}

template <class Buffer>
concept collective_buffer = requires(Buffer& buffer) {
  detail::elements_of(buffer);
};

/// Throws unless `to` has room for just `times` as much as `from`.
template <class Dst, class Src>
void expect_room(const char* call, elements<Dst> to, elements<Src> from, std::size_t times) {
  static_assert(std::is_same_v<Dst, std::remove_const_t<Src>>,
                "the destination is const, or has another type of element");
  if (to.count == from.count * times) return;
  // The other locales are waiting, and this makes their calls fail too.
  static_cast<void>(apse_all_gather(apse_ptr{}, apse_ptr{}, 1));
  throw error{APSE_ERR_INVALID, std::string{call} + ": the destination has " +
                                    std::to_string(to.count) + " elements, and not " +
                                    std::to_string(from.count * times)};
}

}  // namespace detail

/// Copies the buffer of locale `root` to that of every other.
template <detail::collective_buffer Buffer>
void broadcast(Buffer&& buffer, std::int32_t root) {
  const auto all = detail::elements_of(buffer);
  static_assert(decltype(all)::are_writable, "cannot broadcast into a const buffer");
  check(apse_broadcast(all.first, all.bytes(), root));
}

/// Returns the `value` of locale `root`.
template <class T>
[[nodiscard]] T broadcast_value(T value, std::int32_t root) {
  broadcast(std::span<T>{&value, 1}, root);
  return value;
}

/// Sets each `dst[i]` to the combination of all locales' `src[i]`, with the same bits on each. The
/// two may be the same buffer.
template <detail::collective_buffer Dst, detail::collective_buffer Src>
void all_reduce(op how, Dst&& dst, const Src& src) {
  const auto to = detail::elements_of(dst);
  const auto from = detail::elements_of(src);
  detail::expect_room("all_reduce", to, from, 1);
  using element = typename decltype(to)::value_type;
  check(apse_all_reduce(static_cast<apse_op>(how), detail::type_of<element>(), to.first, from.first,
                        from.count));
}

/// Returns the combination of all locales' `value`.
template <class T>
[[nodiscard]] T all_reduce(op how, T value) {
  const std::span<T> own{&value, 1};
  all_reduce(how, own, own);
  return value;
}

/// Fills `dst` with every locale's `src`, in the order of the locales.
template <detail::collective_buffer Dst, detail::collective_buffer Src>
void all_gather(Dst&& dst, const Src& src) {
  const auto to = detail::elements_of(dst);
  const auto from = detail::elements_of(src);
  detail::expect_room("all_gather", to, from, static_cast<std::size_t>(locale_count()));
  check(apse_all_gather(to.first, from.first, from.bytes()));
}

/// Returns every locale's `value`, in the order of the locales.
template <class T>
[[nodiscard]] std::vector<T> all_gather(const T& value) {
  std::vector<T> all(static_cast<std::size_t>(locale_count()), value);
  all_gather(all, std::span<const T>{&value, 1});
  return all;
}

}  // namespace apse
