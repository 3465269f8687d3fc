// Whether a distributed loop's places hold what it needs of its operands and its results.
#pragma once

#include "runtime/dist/loop_plan.hpp"

namespace apse::impl::distributed {

/// These throw APSE_ERR_INVALID with the cause.
void check_operand(const Loop& loop, const Loop::Operand& operand);
void check_results(const Loop& loop);

/// Whether the parts that a loop uses are all that an operand has.
bool uses_every_part(const Loop& loop, const Loop::Operand& operand);

/// Whether the loop has to read a copy: the operand lives elsewhere, or the loop overwrites it.
bool must_be_fetched(const Loop& loop, const Loop::Operand& operand);

/// One element at the place of each part that has indices.
LayoutPtr one_for_each_part(const Layout& loop);

}  // namespace apse::impl::distributed
