// A stand-in for the reconstruction of a pixel detector: digis, clusters, hits and a histogram.
#pragma once

#include <apse/flow/job.hpp>
#include <cstdint>

#include "products.hpp"

namespace pixels {

/// Event numbers are below this.
inline constexpr std::int64_t kEventLimit = std::int64_t{1} << 32;

/// On the host. The same number always gives the same event.
Digis generate(std::int64_t event);

inline constexpr int kMinAdc = 16;
inline constexpr std::uint32_t kMinCharge = 100;

/// They read `Digis`, and accumulate `Totals` in the monitor "histogram".
void add_stages(apse::flow::job& job);

}  // namespace pixels
