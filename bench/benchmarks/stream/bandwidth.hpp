#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>

#include "harness/measure.hpp"

namespace bench::stream {

/// In GB/s. `run` moves that many doubles to or from memory, and waits.
inline Row bandwidth_row(std::string name, std::int64_t doubles, std::function<void()> run) {
  return {std::move(name), [doubles, run = std::move(run)] {
            constexpr int kCalls = 10;
            run();
            const auto start = Clock::now();
            for (int call = 0; call < kCalls; ++call) run();
            return static_cast<double>(doubles) * sizeof(double) * kCalls / seconds_since(start) /
                   1e9;
          }};
}

}  // namespace bench::stream
