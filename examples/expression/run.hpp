// Running a formula on all GPUs, through the C ABI.
#pragma once

#include <cstddef>
#include <vector>

#include "formula.hpp"

namespace expression {

using Values = std::vector<double>;

/// Compiles `formula` for the running back end, and gives each GPU of this locale an equal share of
/// the `n` elements of `arrays`. Returns with the result, or throws.
Values run_on_gpus(const Formula& formula, const std::vector<Values>& arrays, std::size_t n);

}  // namespace expression
