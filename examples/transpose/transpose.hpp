#pragma once

#include "sweeps/sweeps.hpp"

namespace transpose {

/// The Parallel Research Kernels' transpose, of n x n. The first figure is its rate in GB/s.
sweeps::Outcome solve(const sweeps::Problem& problem);

}  // namespace transpose
