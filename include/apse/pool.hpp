// Watching and sizing the memory pools.
#pragma once

#include <apse/memory.h>

#include <apse/error.hpp>
#include <apse/place.hpp>

#include <cstddef>

namespace apse {

/// A GPU's pool, or the sum of a host's page-locked pools.
[[nodiscard]] inline apse_pool_stats pool_stats(place where) {
  apse_pool_stats stats = APSE_POOL_STATS_INIT;
  check(apse_get_pool_stats(where, &stats));
  return stats;
}

/// Grows a pool until it has `bytes` free in one piece.
inline void reserve(place where, std::size_t bytes) { check(apse_pool_reserve(where, bytes)); }

/// Gives unused memory back to the driver, down to `keep_bytes`. Does not wait for queued work.
inline void trim(place where, std::size_t keep_bytes = 0) {
  check(apse_pool_trim(where, keep_bytes));
}

}  // namespace apse
