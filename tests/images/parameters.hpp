// Types that the test image's kernels take.
#pragma once

#include <cstddef>
#include <cstdint>

namespace apse::test {

template <std::size_t kAlignment>
struct alignas(kAlignment) Aligned {
  std::int64_t value;
};

/// Joining two is not commutative, so the order of a fold shows.
struct alignas(32) Stretch {
  std::int64_t first;
  std::int64_t last;
  bool is_unbroken;
};

}  // namespace apse::test
