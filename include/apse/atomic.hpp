// Atomic operations and signals, on words at any place. <apse/atomic.h> has the rules.
#pragma once

#include <apse/atomic.h>

#include <apse/element.hpp>
#include <apse/error.hpp>
#include <apse/global_ptr.hpp>

#include <span>
#include <string>
#include <type_traits>

namespace apse {

enum class atomic_op : apse_atomic_op {
  add = APSE_ATOMIC_ADD,
  min = APSE_ATOMIC_MIN,
  max = APSE_ATOMIC_MAX,
  bit_and = APSE_ATOMIC_AND,
  bit_or = APSE_ATOMIC_OR,
  bit_xor = APSE_ATOMIC_XOR,
  set = APSE_ATOMIC_SET  ///< A store, or when fetching an exchange.
};

enum class comparison : apse_comparison {
  equal = APSE_EQUAL,
  not_equal = APSE_NOT_EQUAL,
  less = APSE_LESS,
  less_equal = APSE_LESS_EQUAL,
  greater = APSE_GREATER,
  greater_equal = APSE_GREATER_EQUAL
};

template <class T>
concept atomic_word =
    std::is_integral_v<T> && !std::is_const_v<T> && (sizeof(T) == 4 || sizeof(T) == 8);

/// Changes a word, by the next fence() at the latest.
template <atomic_word T>
void atomic_update(atomic_op what, global_ptr<T> word, std::type_identity_t<T> value) {
  check(apse_atomic_update(static_cast<apse_atomic_op>(what), detail::type_of<T>(), word.ptr(),
                           &value));
}

/// Likewise for each of a contiguous range of global_ptr, with the value at the same index, in no
/// particular order. Both ranges may be reused on return.
template <class Words, atomic_word T = typename Words::value_type::element_type>
void atomic_batch(atomic_op what, const Words& words,
                  std::span<const std::type_identity_t<T>> values) {
  static_assert(sizeof(global_ptr<T>) == sizeof(apse_ptr));
  const std::span<const global_ptr<T>> all{words};
  if (all.size() != values.size()) {
    throw error{APSE_ERR_INVALID, "atomic_batch: there are " + std::to_string(all.size()) +
                                      " words, but " + std::to_string(values.size()) + " values"};
  }
  check(apse_atomic_batch(static_cast<apse_atomic_op>(what), detail::type_of<T>(),
                          reinterpret_cast<const apse_ptr*>(all.data()), values.data(),
                          all.size()));
}

/// Changes a word, and returns what it held.
template <atomic_word T>
T atomic_fetch(atomic_op what, global_ptr<T> word, std::type_identity_t<T> value) {
  T old{};
  check(apse_atomic_fetch(static_cast<apse_atomic_op>(what), detail::type_of<T>(), word.ptr(),
                          &value, &old));
  return old;
}

/// Sets a word to `desired` if it equals `expected`, and returns what it held.
template <atomic_word T>
T atomic_compare_swap(global_ptr<T> word, std::type_identity_t<T> expected,
                      std::type_identity_t<T> desired) {
  T old{};
  check(apse_atomic_compare_swap(detail::type_of<T>(), word.ptr(), &expected, &desired, &old));
  return old;
}

template <class T, atomic_word Value = std::remove_const_t<T>>
[[nodiscard]] Value atomic_load(global_ptr<T> word) {
  Value value{};
  check(apse_atomic_load(detail::type_of<T>(), word.ptr(), &value));
  return value;
}

/// Puts `values`, and then updates `signal`. Whoever sees that change finds the values there.
template <class Element, atomic_word T>
void put_signal(global_ptr<Element> dst, std::span<const std::type_identity_t<Element>> values,
                atomic_op what, global_ptr<T> signal, std::type_identity_t<T> value) {
  static_assert(std::is_trivially_copyable_v<Element>, "objects travel between places as bytes");
  static_assert(!std::is_const_v<Element>, "cannot put through a pointer to const");
  check(apse_put_signal(dst.ptr(), values.data(), values.size_bytes(),
                        static_cast<apse_atomic_op>(what), detail::type_of<T>(), signal.ptr(),
                        &value));
}

/// Waits until a word of this locale compares with `value` as asked, and returns what it held.
template <class T, atomic_word Value = std::remove_const_t<T>>
Value wait_until(global_ptr<T> word, comparison how, std::remove_const_t<T> value) {
  Value seen{};
  check(apse_wait_until(detail::type_of<T>(), word.ptr(), static_cast<apse_comparison>(how), &value,
                        &seen));
  return seen;
}

}  // namespace apse
