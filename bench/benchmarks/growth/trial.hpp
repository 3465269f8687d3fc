// One run of a workload at one size, and what it measured.
#pragma once

#include <apse/init.h>

#include <cstddef>
#include <string>
#include <vector>

#include "harness/measure.hpp"

namespace bench::growth {

struct Figure {
  std::string name;
  std::string unit;
  std::string description;
  double value;
};

/// Each workload starts and stops Apse, and gives the same figures at every size.
using Figures = std::vector<Figure>;

Figures with_live_blocks(apse_config config, std::size_t blocks);
Figures with_tasks(apse_config config, std::size_t tasks, int rounds);
Figures with_sublocales(apse_config config, int sublocales, int operations);

/// Runs `body`, which does that many operations.
template <class Body>
double microseconds_each(std::size_t operations, Body body) {
  const Clock::time_point start = Clock::now();
  body();
  return seconds_since(start) * kMicrosecondsPerSecond / static_cast<double>(operations);
}

}  // namespace bench::growth
