// The types and operators of <apse/element.h>.
#pragma once

#include <apse/element.h>

#include <bit>
#include <cstdint>
#include <type_traits>

namespace apse {

/// Integers wrap round, a NaN wins a minimum or maximum, and floating point has no bitwise ones.
enum class op : apse_op {
  sum = APSE_OP_SUM,
  product = APSE_OP_PRODUCT,
  min = APSE_OP_MIN,
  max = APSE_OP_MAX,
  bit_and = APSE_OP_AND,
  bit_or = APSE_OP_OR,
  bit_xor = APSE_OP_XOR
};

namespace detail {

template <class T>
constexpr apse_type type_of() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "Apse cannot compute with this type");
  if constexpr (std::is_same_v<std::remove_cv_t<T>, bool>) {
    return APSE_TYPE_BOOL;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == sizeof(float) ? APSE_TYPE_FLOAT : APSE_TYPE_DOUBLE;
  } else {
    return (std::is_signed_v<T> ? APSE_TYPE_INT8 : APSE_TYPE_UINT8) + std::countr_zero(sizeof(T));
  }
}

}  // namespace detail
}  // namespace apse
