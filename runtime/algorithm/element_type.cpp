#include "runtime/algorithm/element_type.hpp"

#include <bit>
#include <limits>

#include "base/failure.hpp"

namespace apse::impl {
namespace {

/// The numbers count from 1.
std::string name_among(std::initializer_list<const char*> names, const char* kind, int number) {
  return number >= 1 && number <= std::ssize(names) ? std::data(names)[number - 1]
                                                    : fmt::format("{} {}", kind, number);
}

bool is_real(apse_type type) { return type == APSE_TYPE_FLOAT || type == APSE_TYPE_DOUBLE; }

std::uint64_t all_bits_of(apse_type type) { return ~std::uint64_t{0} >> (64 - 8 * bytes_of(type)); }

std::uint64_t real_bits(apse_type type, float number) {
  return type == APSE_TYPE_FLOAT ? std::bit_cast<std::uint32_t>(number)
                                 : std::bit_cast<std::uint64_t>(double{number});
}

Operator extremum(apse_type type, Sense sense) {
  const KeyOrder order = order_of(type, sense);
  // Of integers, the identity is the one whose key has every bit set.
  Operator op{Operator::Code::least, bytes_of(type), all_bits_of(type) ^ order.flip, 0, order};
  if (type == APSE_TYPE_BOOL) op.identity &= 1;
  if (is_real(type)) {
    constexpr float kInfinity = std::numeric_limits<float>::infinity();
    op.infinity = real_bits(type, kInfinity);
    op.identity = real_bits(type, sense == Sense::ascending ? kInfinity : -kInfinity);
  }
  return op;
}

Operator bitwise(apse_type type, Operator::Code code, const char* name, std::uint64_t identity) {
  if (is_real(type)) fail(APSE_ERR_INVALID, "{} is bitwise, so not for floating point", name);
  return {code, bytes_of(type), type == APSE_TYPE_BOOL ? identity & 1 : identity};
}

}  // namespace

std::string type_text(apse_type type) {
  return name_among({"bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32",
                     "uint64", "float", "double"},
                    "type", type);
}

std::string operation_text(apse_op op, apse_type type) {
  return name_among({"sum", "product", "min", "max", "and", "or", "xor"}, "operator", op) + " of " +
         type_text(type);
}

std::uint32_t bytes_of(apse_type type) {
  switch (type) {
    case APSE_TYPE_BOOL:
    case APSE_TYPE_INT8:
    case APSE_TYPE_UINT8: return 1;
    case APSE_TYPE_INT16:
    case APSE_TYPE_UINT16: return 2;
    case APSE_TYPE_INT32:
    case APSE_TYPE_UINT32:
    case APSE_TYPE_FLOAT: return 4;
    case APSE_TYPE_INT64:
    case APSE_TYPE_UINT64:
    case APSE_TYPE_DOUBLE: return 8;
    default: fail(APSE_ERR_INVALID, "{} is no APSE_TYPE_*", type);
  }
}

bool is_integer(apse_type type) { return type >= APSE_TYPE_INT8 && type <= APSE_TYPE_UINT64; }

bool is_signed(apse_type type) { return type >= APSE_TYPE_INT8 && type <= APSE_TYPE_INT64; }

KeyOrder order_of(apse_type type, Sense sense) {
  const std::uint64_t all = all_bits_of(type);
  const std::uint64_t magnitude = all >> 1;
  const bool has_sign = is_real(type) || is_signed(type);
  return {(has_sign ? all ^ magnitude : 0) ^ (sense == Sense::descending ? all : 0),
          is_real(type) ? magnitude : 0};
}

Operator operator_for(apse_op op, apse_type type) {
  using Code = Operator::Code;
  const std::uint32_t bytes = bytes_of(type);
  switch (op) {
    case APSE_OP_SUM:
      if (type == APSE_TYPE_BOOL) return operator_for(APSE_OP_OR, type);
      return {is_real(type) ? Code::real_sum : Code::sum, bytes, 0};
    case APSE_OP_PRODUCT:
      if (is_real(type)) return {Code::real_product, bytes, real_bits(type, 1)};
      return {Code::product, bytes, 1};
    case APSE_OP_MIN: return extremum(type, Sense::ascending);
    case APSE_OP_MAX: return extremum(type, Sense::descending);
    case APSE_OP_AND: return bitwise(type, Code::bit_and, "APSE_OP_AND", all_bits_of(type));
    case APSE_OP_OR: return bitwise(type, Code::bit_or, "APSE_OP_OR", 0);
    case APSE_OP_XOR: return bitwise(type, Code::bit_xor, "APSE_OP_XOR", 0);
    default: fail(APSE_ERR_INVALID, "{} is no APSE_OP_*", op);
  }
}

}  // namespace apse::impl
