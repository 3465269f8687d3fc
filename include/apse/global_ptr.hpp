// Typed pointers to objects at any place.
#pragma once

#include <apse/memory.h>
#include <apse/transfer.h>

#include <apse/detail/compiler.hpp>
#include <apse/error.hpp>
#include <apse/place.hpp>

#include <array>
#include <bit>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <type_traits>

namespace apse {

/// A place and an address there. It owns nothing, and is plain data with no pointer inside: capture
/// it in a kernel, store it in another object, send it anywhere. Null is all zero bytes.
///
/// Only get() and put() touch memory. They are operations in task order, and fail if the pointer
/// is null, or the range leaves its block, or that was freed.
template <class T>
class global_ptr {
 public:
  using element_type = T;
  using value_type = std::remove_const_t<T>;

  global_ptr() = default;
  APSE_KERNEL constexpr global_ptr(std::nullptr_t) {}  // NOLINT(*-explicit-*): as for T*

  /// From the C ABI, or from the ptr() of a pointer to another type.
  APSE_KERNEL constexpr explicit global_ptr(apse_ptr raw)
      : locale_{raw.addr == 0 ? 0 : raw.place.locale},
        sublocale_{raw.addr == 0 ? 0 : raw.place.sublocale},
        address_{raw.addr} {}

  template <class Mutable, class = std::enable_if_t<std::is_same_v<const Mutable, T>>>
  APSE_KERNEL constexpr global_ptr(global_ptr<Mutable> other)  // NOLINT(*-explicit-*): likewise
      : global_ptr{other.ptr()} {}

  /// For the C ABI.
  [[nodiscard]] APSE_KERNEL constexpr apse_ptr ptr() const {
    return {{locale_, sublocale_}, address_};
  }
  [[nodiscard]] APSE_KERNEL constexpr place where() const { return {locale_, sublocale_}; }
  APSE_KERNEL constexpr explicit operator bool() const { return address_ != 0; }

  /// The raw pointer, for a kernel that runs where() or on a GPU with peer access to it. It checks
  /// nothing and never waits, so on a host it needs a fence() after a put or a kernel.
  [[nodiscard]] APSE_KERNEL T* local() const { return reinterpret_cast<T*>(address_); }

  /// A raw pointer for code at `user`, wherever in the job the block is; or null, if this is null
  /// or only get() and put() can reach it. Like local(), it serves for the whole block.
  [[nodiscard]] T* direct(place user = here()) const {
    void* address = nullptr;
    if (*this) check(apse_direct_pointer(user, ptr(), sizeof(T), &address));
    return static_cast<T*>(address);
  }

  /// A member, or with several member pointers a member of a member. That of null is null.
  template <class Member, class Owner, class... Inner>
  [[nodiscard]] APSE_KERNEL auto field(Member Owner::*member, Inner... inner) const {
    static_assert(std::is_base_of_v<Owner, T>, "the member belongs to another class");
    static_assert(!std::is_function_v<Member>, "a member function is no field");
    using field_type = std::conditional_t<std::is_const_v<T>, const Member, Member>;
    const auto found = part<field_type>(*this ? __builtin_addressof(local()->*member) : nullptr);
    if constexpr (sizeof...(Inner) == 0) {
      return found;
    } else {
      return found.field(inner...);
    }
  }

  /// An element, where T is a C array or a std::array. An index out of range is an error.
  [[nodiscard]] auto element(std::int64_t index) const {
    using elements = decltype(std::span{*local()});
    static_assert(
        elements::extent != std::dynamic_extent && !std::ranges::enable_borrowed_range<value_type>,
        "the elements are not inside the object");
    if (index < 0 || index >= std::int64_t{elements::extent}) {
      throw error{APSE_ERR_INVALID, "global_ptr::element: index " + std::to_string(index) +
                                        " is out of range for " + std::to_string(elements::extent) +
                                        " elements"};
    }
    // nvcc 12.4 mistranslates `elements::element_type` here.
    const global_ptr<std::remove_pointer_t<decltype(std::data(*local()))>> first{ptr()};
    return first ? first + index : first;
  }

  /// Returns with the object.
  [[nodiscard]] auto get() const {
    static_assert(!std::is_array_v<T>, "a C array cannot be returned; use element(0).get(span)");
    std::array<std::byte, sizeof(T)> bytes;  // NOLINT(*-member-init): all are written
    check(apse_get(bytes.data(), ptr(), size_of(1)));
    return std::bit_cast<value_type>(bytes);
  }
  /// Fills `values` from here onwards, and returns with them.
  void get(std::span<value_type> values) const {
    check(apse_get(values.data(), ptr(), size_of(values.size())));
  }

  /// Returns once the source may be reused; the data may still be on its way.
  void put(const value_type& value) const { put(std::span{std::addressof(value), 1}); }
  /// Likewise, for a span or anything that converts to one, from here onwards.
  template <class Range,
            class = std::enable_if_t<std::is_convertible_v<const Range&, std::span<const T>>>>
  void put(const Range& range) const {
    const std::span<const T> values = range;
    static_assert(!std::is_const_v<T>, "cannot put through a pointer to const");
    check(apse_put(ptr(), values.data(), size_of(values.size())));
  }

  APSE_KERNEL constexpr global_ptr& operator+=(std::int64_t count) {
    address_ += static_cast<std::uint64_t>(count) * sizeof(T);
    return *this;
  }
  APSE_KERNEL constexpr global_ptr& operator-=(std::int64_t count) { return *this += -count; }
  APSE_KERNEL constexpr global_ptr& operator++() { return *this += 1; }
  APSE_KERNEL constexpr global_ptr& operator--() { return *this -= 1; }
  APSE_KERNEL constexpr global_ptr operator++(int) { return ++*this - 1; }
  APSE_KERNEL constexpr global_ptr operator--(int) { return --*this + 1; }

  friend APSE_KERNEL constexpr global_ptr operator+(global_ptr at, std::int64_t count) {
    return at += count;
  }
  friend APSE_KERNEL constexpr global_ptr operator+(std::int64_t count, global_ptr at) {
    return at += count;
  }
  friend APSE_KERNEL constexpr global_ptr operator-(global_ptr at, std::int64_t count) {
    return at -= count;
  }
  /// For two pointers into one block.
  friend APSE_KERNEL constexpr std::int64_t operator-(global_ptr last, global_ptr first) {
    return static_cast<std::int64_t>(last.address_ - first.address_) / std::int64_t{sizeof(T)};
  }

  /// A total order: by place, then by address.
  // NOLINTNEXTLINE(modernize-use-nullptr): it misreads the comparison with 0
  friend auto operator<=>(const global_ptr&, const global_ptr&) = default;

 private:
  // The check is not on the class, as T is incomplete where it holds a link to its own type.
  static std::size_t size_of(std::size_t count) {
    static_assert(std::is_trivially_copyable_v<T>, "objects travel between places as bytes");
    return count * sizeof(T);
  }

  template <class Part>
  APSE_KERNEL global_ptr<Part> part(Part* address) const {
    return global_ptr<Part>{apse_ptr{ptr().place, reinterpret_cast<std::uint64_t>(address)}};
  }

 public:
  // Not private, or older g++ could not look for pointers in a closure that holds one of these.
  std::int32_t locale_ = 0;
  std::int32_t sublocale_ = 0;
  std::uint64_t address_ = 0;
};

}  // namespace apse
