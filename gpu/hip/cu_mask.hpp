// How a card's compute units are shared among sublocales. Needs no HIP.
#pragma once

#include <cstdint>
#include <vector>

namespace apse::impl::gpu::hip {

/// Bit i % 32 of word i / 32 stands for compute unit i.
using CuMask = std::vector<std::uint32_t>;

struct CuSplit {
  int units_each = 0;         ///< 0 if there are too few.
  std::vector<CuMask> masks;  ///< Disjoint, and empty if there are too few units.
};

/// Equal parts that keep each run of `group` units together. What is left over stays idle.
CuSplit split_compute_units(int units, int group, int parts);

}  // namespace apse::impl::gpu::hip
