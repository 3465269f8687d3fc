// What the ABI's types and operators mean. All of these throw APSE_ERR_INVALID for an unknown one.
#pragma once

#include <apse/element.h>

#include <cstdint>

#include "runtime/algorithm/operators.hpp"

namespace apse::impl {

enum class Sense : std::uint8_t { ascending, descending };

std::uint32_t bytes_of(apse_type type);

KeyOrder order_of(apse_type type, Sense sense);

/// Throws too if `op` does not apply to `type`.
Operator operator_for(apse_op op, apse_type type);

}  // namespace apse::impl
