// What a program has done at each place.
#pragma once

#include <apse/counters.h>

#include <apse/error.hpp>
#include <apse/place.hpp>

namespace apse {

struct counts : apse_counters {
  /// What happened between two readings. The peak is that of the later one.
  [[nodiscard]] friend counts operator-(counts later, const counts& earlier) {
    later.launches -= earlier.launches;
    later.waits -= earlier.waits;
    later.driver_events -= earlier.driver_events;
    later.pool_hits -= earlier.pool_hits;
    later.pool_misses -= earlier.pool_misses;
    later.copies -= earlier.copies;
    later.copied_bytes -= earlier.copied_bytes;
    for (apse_route route = 0; route < APSE_MAX_ROUTES; ++route) {
      later.routes[route].copies -= earlier.routes[route].copies;
      later.routes[route].bytes -= earlier.routes[route].bytes;
    }
    return later;
  }
};

/// Of any place of the job, since the runtime started. Does not wait for queued work.
[[nodiscard]] inline counts counters(place where) {
  counts now{APSE_COUNTERS_INIT};
  check(apse_get_counters(where, &now));
  return now;
}

}  // namespace apse
