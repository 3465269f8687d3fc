#pragma once

#include "sweeps/sweeps.hpp"

namespace stencil {

inline constexpr int kRadius = 2;

/// The Parallel Research Kernels' stencil, on a grid of n x n.
sweeps::Outcome solve(const sweeps::Problem& problem);

}  // namespace stencil
