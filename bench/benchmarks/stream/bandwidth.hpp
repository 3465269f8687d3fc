#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>

#include "harness/measure.hpp"

namespace bench::stream {

/// In GB/s. `run` moves that many doubles to or from memory, and waits.
inline Row bandwidth_row(std::string name, std::int64_t doubles, std::function<void()> run,
                         std::int64_t calls = 10) {
  return {std::move(name), [doubles, calls, run = std::move(run)] {
            run();
            const auto start = Clock::now();
            for (std::int64_t call = 0; call < calls; ++call) run();
            return static_cast<double>(doubles * calls) * sizeof(double) / seconds_since(start) /
                   1e9;
          }};
}

}  // namespace bench::stream
