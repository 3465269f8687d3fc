// Whether a type's bytes mean the same in another process.
#pragma once

#include <array>
#include <bit>
#include <type_traits>

namespace apse::detail {

template <class T, unsigned char kByte>
constexpr T made_of() {
  std::array<unsigned char, sizeof(T)> bytes{};  // NOLINT(bugprone-sizeof-expression)
  if constexpr (kByte != 0) {
    for (unsigned char& byte : bytes) byte = kByte;
  }
  return std::bit_cast<T>(bytes);
}

/// A constant expression cannot make a pointer, a reference or a union out of bytes.
template <class T>
concept casts_from_bytes = std::is_trivially_copyable_v<T> && requires {
  typename std::bool_constant<(static_cast<void>(made_of<T, 0>()), true)>;
};

#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 14
template <auto kValue>
struct holder_of {};

template <class T, unsigned char kByte>
concept is_a_template_argument = requires {
  typename holder_of<made_of<T, kByte>()>;
};

/// These versions overlook pointers inside arrays, but refuse a wild one as a template argument.
template <class T>
concept hides_pointers = sizeof(T) <= 4096 && is_a_template_argument<T, 0> &&
                         !is_a_template_argument<T, 1>;
#else
template <class T>
concept hides_pointers = false;
#endif

template <class T>
concept pointer_free = casts_from_bytes<T> && !hides_pointers<T>;

}  // namespace apse::detail
