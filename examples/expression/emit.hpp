// From a formula to the source of its kernel.
#pragma once

#include <string>

#include "formula.hpp"

namespace expression {

/// It takes the number of elements, the result's address, and each array's, and covers the elements
/// under any shape that apse_launch_over() may choose.
inline constexpr const char* kKernelName = "evaluate";

std::string emit_cuda(const Formula& formula);

/// For an image of the CPU back end.
std::string emit_c(const Formula& formula);

}  // namespace expression
