// How much more than its live bytes a pool holds under blocks of mixed sizes.
#pragma once

#include <apse/place.hpp>

#include <cstddef>

namespace bench::alloc {

/// Keeps `live_blocks` blocks at `where`, whose pool is still unused, and replaces them at random
/// many times over. Returns the peak of held bytes over the peak of live bytes.
double held_over_live(apse::place where, std::size_t live_blocks);

}  // namespace bench::alloc
