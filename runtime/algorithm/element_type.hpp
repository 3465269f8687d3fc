// What the ABI's types and operators mean. Those that need to know one throw APSE_ERR_INVALID.
#pragma once

#include <apse/element.h>

#include <cstdint>
#include <string>

#include "runtime/algorithm/operators.hpp"

namespace apse::impl {

enum class Sense : std::uint8_t { ascending, descending };

/// For messages. They take any number.
std::string type_text(apse_type type);
/// Such as "sum of double".
std::string operation_text(apse_op op, apse_type type);

std::uint32_t bytes_of(apse_type type);

bool is_integer(apse_type type);
/// Of an integer type.
bool is_signed(apse_type type);

KeyOrder order_of(apse_type type, Sense sense);

/// Throws too if `op` does not apply to `type`.
Operator operator_for(apse_op op, apse_type type);

}  // namespace apse::impl
