// Checking a result on the host.
#pragma once

#include <cstddef>
#include <vector>

#include "formula.hpp"
#include "run.hpp"

namespace expression {

struct Verdict {
  std::size_t wrong = 0;
  /// Elements such as 1 / (sin(a) - sin(a)), where rounding alone can give any value.
  std::size_t undecided = 0;
};

/// A GPU's functions round differently from the host's, and a formula can magnify that at will. So
/// each element must lie in the interval that such differences can reach.
Verdict verify(const Formula& formula, const std::vector<Values>& arrays, const Values& result);

}  // namespace expression
