#include "gpu/hip/cu_mask.hpp"

#include <cstddef>

namespace apse::impl::gpu::hip {

CuSplit split_compute_units(int units, int group, int parts) {
  constexpr std::size_t kWordBits = 32;
  CuSplit split{units / group / parts * group, {}};
  if (split.units_each == 0) return split;
  const std::size_t words = (static_cast<std::size_t>(units) + kWordBits - 1) / kWordBits;
  split.masks.assign(static_cast<std::size_t>(parts), CuMask(words));
  // The kernel's driver deals consecutive bits round the dies and shader engines, so a run of bits
  // is spread evenly over the card.
  std::size_t unit = 0;
  for (CuMask& mask : split.masks) {
    for (int i = 0; i < split.units_each; ++i, ++unit)
      mask[unit / kWordBits] |= 1U << unit % kWordBits;
  }
  return split;
}

}  // namespace apse::impl::gpu::hip
