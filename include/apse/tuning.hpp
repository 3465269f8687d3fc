// How a `forall` is laid out on a GPU.
#pragma once

#include <cstdint>

namespace apse {

/// Zero leaves the choice to Apse. Neither field changes which iterations run, and the CPU, which
/// gives each of its threads long runs of neighbours, ignores both.
struct tuning {
  /// Threads in a block: at most 1,024.
  int block_size = 0;
  /// A thread runs more than this only where the grid would be too large otherwise.
  std::int64_t iterations_per_thread = 0;
};

}  // namespace apse
