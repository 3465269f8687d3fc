// A one-dimensional array that lives where it was made.
#pragma once

#include <apse/memory.h>
#include <apse/transfer.h>

#include <apse/detail/buffer.hpp>
#include <apse/error.hpp>
#include <apse/place.hpp>
#include <apse/view.hpp>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

namespace apse {

namespace detail {
struct array_access;
}

/// Asks for an array whose elements are left as they are found.
struct uninitialized_t {};
inline constexpr uninitialized_t uninitialized{};

/// Elements in the memory of the place where the array was constructed: on a GPU its own memory, on
/// a host page-locked memory. Both come from pools, so arrays are cheap to make in an inner loop.
///
/// Copying returns once the transfer is queued, and destruction never waits. Access from the CPU
/// waits for the copies that it would race. As with a standard container, several tasks may use
/// one array at once as long as none replaces it or writes what another reads. After Apse has
/// stopped, an array can only be destroyed.
template <class T>
class array {
  static_assert(std::is_trivially_copyable_v<T>, "elements travel between places as bytes");

 public:
  using value_type = T;

  /// No elements, and no place until something is assigned to it.
  array() = default;

  array(std::int64_t size, uninitialized_t /*unused*/) : array(here(), size) {}
  explicit array(std::int64_t size) : array(size, T{}) {}
  array(std::int64_t size, const T& value) : array(size, uninitialized) { fill(value); }
  array(std::initializer_list<T> values)
      : array(static_cast<std::int64_t>(values.size()), uninitialized) {
    check(apse_put(ptr(), values.begin(), bytes()));
  }

  /// A copy that lives here, wherever `other` lives.
  array(const array& other) : array(other.size_, uninitialized) { *this = other; }

  /// Takes over the elements, which stay where they are, and leaves `other` empty.
  array(array&& other) noexcept
      : buffer_{std::move(other.buffer_)}, size_{std::exchange(other.size_, 0)} {}

  /// Copies the elements; the sizes must match. An empty array becomes a copy that lives here.
  array& operator=(const array& other) {
    if (this == &other) return *this;
    if (empty() && !other.empty() && !buffer_.is_lent()) take(array(other.size_, uninitialized));
    if (size_ != other.size_) {
      throw error{APSE_ERR_INVALID, "array: cannot assign " + std::to_string(other.size_) +
                                        " elements to " + std::to_string(size_)};
    }
    check(apse_copy(ptr(), other.ptr(), bytes()));
    return *this;
  }

  /// Takes over the size and the elements, and invalidates views. An array that has a place stays
  /// there, so elements from elsewhere are copied.
  array& operator=(array&& other) {  // NOLINT(*-noexcept-move-*,*-escape): it may copy
    if (buffer_.is_lent()) {
      *this =
          std::as_const(other);  // Its owner, on another locale, would never hear of a new block.
    } else if (empty() || other.empty() || where() == other.where()) {
      take(std::move(other));
    } else {
      const apse_ptr block = detail::buffer::allocate(where(), other.bytes(), alignof(T));
      array replacement(detail::buffer::around(block, /*is_owned=*/true), other.size_);
      replacement = std::as_const(other);
      take(std::move(replacement));
    }
    return *this;
  }

  ~array() = default;

  /// Sets every element. On a GPU, returns once that is queued.
  void fill(const T& value) {
    check(apse_fill(ptr(), std::addressof(value), sizeof(T), static_cast<std::size_t>(size_)));
  }

  [[nodiscard]] std::int64_t size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] place where() const noexcept { return ptr().place; }

  /// The first element, for the C ABI.
  [[nodiscard]] apse_ptr ptr() const noexcept { return buffer_.ptr(); }

  /// An element of a host array. An index out of range, or an array on a GPU, is an error.
  T& operator[](std::int64_t index) { return element(index, APSE_WRITE); }
  const T& operator[](std::int64_t index) const { return element(index, APSE_READ); }

  /// For a kernel to capture. The view of a host array is safe for the CPU when it is taken; after
  /// a later copy it needs a fence().
  [[nodiscard]] apse::view<T> view() { return {usable_elements(APSE_WRITE), size_}; }
  [[nodiscard]] apse::view<const T> view() const { return {usable_elements(APSE_READ), size_}; }

  /// Iterators over a host array, under the same rule as a view.
  [[nodiscard]] T* begin() { return host_elements(APSE_WRITE); }
  [[nodiscard]] T* end() { return host_elements(APSE_WRITE) + size_; }
  [[nodiscard]] const T* begin() const { return host_elements(APSE_READ); }
  [[nodiscard]] const T* end() const { return host_elements(APSE_READ) + size_; }

 private:
  friend struct detail::array_access;

  array(detail::buffer elements, std::int64_t size) : buffer_{std::move(elements)}, size_{size} {}
  array(place where, std::int64_t size)
      : buffer_{where, checked_bytes(size), alignof(T)}, size_{size} {}

  static std::size_t checked_bytes(std::int64_t size) {
    constexpr auto most = std::numeric_limits<std::int64_t>::max() / std::int64_t{sizeof(T)};
    if (size < 0 || size > most) {
      throw error{APSE_ERR_INVALID, "array: a size of " + std::to_string(size) + " elements of " +
                                        std::to_string(sizeof(T)) + " bytes " +
                                        (size < 0 ? "is negative" : "overflows")};
    }
    return static_cast<std::size_t>(size) * sizeof(T);
  }

  void take(array&& other) noexcept {
    buffer_ = std::move(other.buffer_);
    size_ = std::exchange(other.size_, 0);
  }

  [[nodiscard]] std::size_t bytes() const { return static_cast<std::size_t>(size_) * sizeof(T); }
  [[nodiscard]] T* elements() const { return reinterpret_cast<T*>(ptr().addr); }

  [[nodiscard]] T* usable_elements(apse_access access) const {
    return where().is_host() || buffer_.is_far() ? host_elements(access) : elements();
  }

  [[nodiscard]] T* host_elements(apse_access access) const {
    if (buffer_.may_conflict(access)) wait_for_copies(access);
    return elements();
  }

  [[nodiscard]] T& element(std::int64_t index, apse_access access) const {
    if (index < 0 || index >= size_) throw_out_of_range(index);
    return host_elements(access)[index];
  }

  [[gnu::noinline]] void wait_for_copies(apse_access access) const {
    if (empty()) return;
    if (buffer_.is_far()) {
      throw error{APSE_ERR_INVALID,
                  "array: the elements are on " + to_string(where()) +
                      ", another process; assign them to an array that lives here"};
    }
    if (where().is_gpu()) {
      throw error{APSE_ERR_INVALID, "array: the CPU cannot touch an array on " +
                                        to_string(where()) +
                                        "; assign it to a host array, or use view() in a forall"};
    }
    check(apse_host_access(elements(), bytes(), access));
  }

  [[noreturn, gnu::cold, gnu::noinline]] void throw_out_of_range(std::int64_t index) const {
    throw error{APSE_ERR_INVALID, "array: index " + std::to_string(index) +
                                      " is out of range for " + std::to_string(size_) +
                                      " elements"};
  }

  detail::buffer buffer_;
  std::int64_t size_ = 0;
};

}  // namespace apse
