// Whether the CPU can touch ordinary memory that another locale has named.
#pragma once

#include "runtime/transfer/box.hpp"

namespace apse::impl {

/// Throws APSE_ERR_INVALID unless each run of one end of `box` is mapped: writable for the
/// destination, readable for the source. Changes no byte.
void expect_accessible(const Box& box, End end, Range hull);

}  // namespace apse::impl
