// The rules of N-Queens, and the search below one board.
#pragma once

#include <apse/kernel_atomic.hpp>
#include <apse/view.hpp>

#include <array>
#include <cstddef>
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

/// One bit for each row.
using Rows = std::uint32_t;

/// Removes the lowest row from `rows`, and returns it.
APSE_KERNEL inline Rows take_one(Rows& rows) {
  const Rows lowest = rows & (~rows + 1);
  rows ^= lowest;
  return lowest;
}

/// Queens in the first columns, as the next column sees them.
struct Board {
  Rows empty;
  Rows attacked_upwards;
  Rows attacked_downwards;

  [[nodiscard]] APSE_KERNEL Rows safe() const {
    return empty & ~(attacked_upwards | attacked_downwards);
  }
  [[nodiscard]] APSE_KERNEL Board with_queen(Rows row) const {
    return {empty ^ row, (attacked_upwards | row) << 1U, (attacked_downwards | row) >> 1U};
  }
};

APSE_KERNEL inline Counts search_below(Board start) {
  struct Choice {
    Board board;
    Rows untried;
  };
  std::array<Choice, kMaxQueens> postponed;  // NOLINT(*-member-init): written before it is read
  std::size_t depth = 0;
  Counts counts;
  Choice now{start, start.safe()};
  while (now.untried != 0 || depth > 0) {
    if (now.untried == 0) now = postponed[--depth];
    const Board child = now.board.with_queen(take_one(now.untried));
    ++counts.tree;
    if (child.empty == 0) ++counts.solutions;
    if (child.safe() != 0) {
      if (now.untried != 0) postponed[depth++] = now;
      now = {child, child.safe()};
    }
  }
  return counts;
}

/// The kernel: each iteration adds what lies below one board to `total`.
struct CountBelow {
  apse::view<const Board> boards;
  Counts* total = nullptr;

  APSE_KERNEL void operator()(std::int64_t i) const {
    const Counts below = search_below(boards[i]);
    apse::kernel::atomic_add(&total->solutions, below.solutions);
    apse::kernel::atomic_add(&total->tree, below.tree);
  }
};

}  // namespace nqueens
