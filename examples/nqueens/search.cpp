// The host fills the first few columns breadth-first and deals those boards to the GPUs, where each
// iteration of a forall searches below one board depth-first.
#include "search.hpp"

#include <apse/apse.hpp>

#include <array>
#include <cstddef>
#include <utility>
#include <vector>

namespace nqueens {
namespace {

/// One bit for each row.
using Rows = std::uint32_t;

/// Removes the lowest row from `rows`, and returns it.
APSE_KERNEL Rows take_one(Rows& rows) {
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

APSE_KERNEL Counts search_below(Board start) {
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

std::vector<Board> fill_next_column(const std::vector<Board>& boards) {
  std::vector<Board> children;
  for (const Board& board : boards) {
    for (Rows rows = board.safe(); rows != 0;) children.push_back(board.with_queen(take_one(rows)));
  }
  return children;
}

/// Searches below every `step`-th board from `first`: neighbours cost alike, so this is a fair
/// deal.
apse::array<Counts> search_share(apse::place gpu, const std::vector<Board>& boards,
                                 std::int64_t first, std::int64_t step) {
  const std::int64_t size = (std::ssize(boards) - first + step - 1) / step;
  apse::array<Board> share(size, apse::uninitialized);
  for (std::int64_t i = 0; i < size; ++i) {
    share[i] = boards[static_cast<std::size_t>(first + i * step)];
  }

  apse::array<Counts> counts(size, apse::uninitialized);
  apse::on(gpu, [&] {
    const apse::array<Board> share_d = share;  // NOLINT(*-unnecessary-copy-*): to the GPU
    apse::array<Counts> counts_d(size, apse::uninitialized);
    const auto in = share_d.view();
    const auto out = counts_d.view();
    apse::forall(size, [=] APSE_KERNEL(std::int64_t i) { out[i] = search_below(in[i]); });
    counts = counts_d;
  });
  return counts;
}

}  // namespace

Counts search(int queens) {
  constexpr std::size_t kBoardsToFillAGpu = 200'000;
  Counts total;
  std::vector<Board> boards{{(Rows{1} << queens) - 1, 0, 0}};
  for (int column = 0; column < queens / 2 && boards.size() < kBoardsToFillAGpu; ++column) {
    boards = fill_next_column(boards);
    total.tree += boards.size();
  }

  const std::vector<apse::place> gpus = apse::here().gpus();
  std::vector<apse::array<Counts>> shares(gpus.size());
  apse::coforall(gpus, [&](apse::place gpu) {
    shares[static_cast<std::size_t>(gpu.sublocale())] =
        search_share(gpu, boards, gpu.sublocale(), std::ssize(gpus));
  });

  for (const apse::array<Counts>& share : shares) {
    for (const Counts& below : share) {
      total.solutions += below.solutions;
      total.tree += below.tree;
    }
  }
  return total;
}

}  // namespace nqueens
