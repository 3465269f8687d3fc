// Timing submissions, not their execution.
#pragma once

#include "harness/measure.hpp"

namespace bench::launch {

inline constexpr int kWarmUp = 50;

/// Microseconds for each `submit()`. Keep `count` low enough that the launch queue never fills,
/// which would time the GPU instead.
template <class Submit, class Wait>
double time_batch(int count, const Submit& submit, const Wait& wait) {
  for (int i = 0; i < kWarmUp; ++i) submit();
  wait();
  const Clock::time_point start = Clock::now();
  for (int i = 0; i < count; ++i) submit();
  const double seconds = seconds_since(start);
  wait();
  return seconds * kMicrosecondsPerSecond / count;
}

}  // namespace bench::launch
