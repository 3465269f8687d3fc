// The host fills the first few columns breadth-first and deals those boards to the job's GPUs,
// where each iteration of a forall searches below one board depth-first.
#include "search.hpp"

#include <apse/apse.hpp>

#include <array>
#include <cstddef>
#include <numeric>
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

Counts search_share(const std::vector<Board>& boards) {
  const std::int64_t size = std::ssize(boards);
  apse::array<Board> boards_d(size, apse::uninitialized);
  apse::check(apse_put(boards_d.ptr(), boards.data(), boards.size() * sizeof(Board)));
  apse::array<Counts> counts_d(size, apse::uninitialized);
  const auto in = boards_d.view();
  const auto out = counts_d.view();
  apse::forall(size, [=] APSE_KERNEL(std::int64_t i) { out[i] = search_below(in[i]); });

  return apse::on(apse::here().host(), [&] {
    const apse::array<Counts> counts = counts_d;  // NOLINT(*-unnecessary-copy-*): to the host
    return std::accumulate(counts.begin(), counts.end(), Counts{});
  });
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

  const std::vector<apse::place> gpus = apse::all_gpus();
  std::vector<Counts> found(gpus.size());
  apse::coforall(std::ssize(gpus), [&](std::int64_t index) {
    const auto own = static_cast<std::size_t>(index);
    // Neighbours cost alike, so this is a fair deal.
    std::vector<Board> share;
    for (std::size_t i = own; i < boards.size(); i += gpus.size()) share.push_back(boards[i]);
    found[own] = apse::on(
        gpus[own], [](const std::vector<Board>& dealt) { return search_share(dealt); }, share);
  });
  return std::accumulate(found.begin(), found.end(), total);
}

}  // namespace nqueens
