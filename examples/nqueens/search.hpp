// Counts the ways to put N queens on an N x N board so that none attacks another.
#pragma once

#include <cstdint>

namespace nqueens {

/// Each further queen costs about eight times more, and this many already make 10^12 nodes.
inline constexpr int kMaxQueens = 20;

struct Counts {
  std::uint64_t solutions = 0;
  /// The safe ways to fill the first d columns, summed over d from 1 to N.
  std::uint64_t tree = 0;

  friend Counts operator+(Counts a, Counts b) {
    return {a.solutions + b.solutions, a.tree + b.tree};
  }
};

/// Searches on all GPUs of the job. Apse is running, and `queens` is from 1 to kMaxQueens.
Counts search(int queens);

}  // namespace nqueens
