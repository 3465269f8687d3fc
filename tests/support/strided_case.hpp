// Strided copies, checked against a plain loop.
#pragma once

#include <cstddef>
#include <vector>

#include "tests/support/runtime_test.hpp"

namespace apse::test {

struct StridedCase {
  struct End {
    std::size_t origin;  ///< In bytes, from the start of its block.
    Numbers strides;
  };

  Numbers counts;
  std::size_t element_bytes;
  End dst;
  End src;

  /// Calls apse_copy_strided() between two blocks.
  [[nodiscard]] apse_status copy(apse_ptr to, apse_ptr from) const;
  /// Fills two blocks, which may be the same, copies, and compares the destination and its margin.
  [[nodiscard]] ::testing::AssertionResult matches_a_plain_loop(apse_ptr to, apse_ptr from) const;
};

/// No random case needs a larger block.
inline constexpr std::size_t kRandomCaseBytes = 256 * KiB;

/// Runs `cases` seeded cases for each pair of `blocks`, and for each block with itself. They have 0
/// to 8 dimensions, in any order and direction, with gaps, odd alignments and sources that repeat.
void expect_random_boxes_to_arrive(const std::vector<apse_ptr>& blocks, unsigned cases);

}  // namespace apse::test
