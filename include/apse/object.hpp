// Making and destroying the objects that a global_ptr points to.
#pragma once

#include <apse/memory.h>
#include <apse/transfer.h>

#include <apse/array.hpp>
#include <apse/error.hpp>
#include <apse/global_ptr.hpp>
#include <apse/place.hpp>

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

namespace apse {

/// Frees what make_on() or make_array_on() returned, but not what that links to. It does not wait,
/// and is safe while this task's kernels or any task's copies still use it. Null is fine.
template <class T>
void destroy(global_ptr<T> object) {
  check(apse_free(object.ptr()));
}

/// `count` objects side by side at `where`, left as they are found. None give null.
template <class T>
[[nodiscard]] global_ptr<T> make_array_on(place where, std::int64_t count,
                                          uninitialized_t /*unused*/) {
  static_assert(std::is_trivially_copyable_v<T>, "objects travel between places as bytes");
  if (count < 0 || count > std::numeric_limits<std::int64_t>::max() / std::int64_t{sizeof(T)}) {
    throw error{APSE_ERR_INVALID, "make_array_on: cannot make " + std::to_string(count) +
                                      " objects of " + std::to_string(sizeof(T)) + " bytes"};
  }
  apse_alloc_options options = APSE_ALLOC_OPTIONS_INIT;
  options.alignment = alignof(T);
  apse_ptr block{};
  check(apse_alloc_with(where, static_cast<std::size_t>(count) * sizeof(T), &options, &block));
  return global_ptr<T>{block};
}

/// Likewise, each a copy of `value`. Returns once that is queued.
template <class T>
[[nodiscard]] global_ptr<T> make_array_on(place where, std::int64_t count, const T& value) {
  const global_ptr<T> first = make_array_on<T>(where, count, uninitialized);
  const void* const source = std::addressof(value);
  const apse_status status =
      count == 1 ? apse_put(first.ptr(), source, sizeof(T))
                 : apse_fill(first.ptr(), source, sizeof(T), static_cast<std::size_t>(count));
  if (status != APSE_OK) {
    const std::string message = apse_last_error();
    static_cast<void>(apse_free(first.ptr()));
    throw error{status, message};
  }
  return first;
}

namespace detail {

template <class T, class... Args>
T construct(Args&&... args) {
  if constexpr (std::is_aggregate_v<T> || sizeof...(Args) == 0) {
    return T{std::forward<Args>(args)...};
  } else {
    return T(std::forward<Args>(args)...);
  }
}

template <class T, class... Args>
global_ptr<T> make_copies(place where, std::int64_t count, Args&&... args) {
  constexpr std::size_t most_stack_bytes = 4096;
  if constexpr (sizeof(T) <= most_stack_bytes) {
    return make_array_on<T>(where, count, construct<T>(std::forward<Args>(args)...));
  } else {
    // NOLINTNEXTLINE(modernize-make-unique): that would pass the object through the stack
    const std::unique_ptr<T> value{new T(construct<T>(std::forward<Args>(args)...))};
    return make_array_on<T>(where, count, *value);
  }
}

}  // namespace detail

/// Likewise, each a `T{}`.
template <class T>
[[nodiscard]] global_ptr<T> make_array_on(place where, std::int64_t count) {
  return detail::make_copies<T>(where, count);
}

/// One object at `where`, from its pool. The constructor runs on this thread, so it must not keep
/// `this`; an aggregate takes `args` in braces. Returns once the object's bytes are on their way.
template <class T, class... Args>
[[nodiscard]] global_ptr<T> make_on(place where, Args&&... args) {
  return detail::make_copies<T>(where, 1, std::forward<Args>(args)...);
}

/// Likewise, left as it is found, to be built field by field.
template <class T>
[[nodiscard]] global_ptr<T> make_on(place where, uninitialized_t /*unused*/) {
  return make_array_on<T>(where, 1, uninitialized);
}

/// The first element of an array, which still owns it.
template <class T, int N>
[[nodiscard]] global_ptr<T> global_ptr_to(array<T, N>& elements) {
  return global_ptr<T>{elements.ptr()};
}
template <class T, int N>
[[nodiscard]] global_ptr<const T> global_ptr_to(const array<T, N>& elements) {
  return global_ptr<const T>{elements.ptr()};
}
template <class T, int N>
void global_ptr_to(const array<T, N>&& elements) = delete;

}  // namespace apse
