// The host fills the first few columns breadth-first. A work pool spreads those boards over the
// job's GPUs, where each iteration of a forall searches below one board depth-first.
#include "search.hpp"

#include <apse/apse.hpp>

#include <cstddef>
#include <numeric>

namespace nqueens {
namespace {

std::vector<Board> fill_next_column(const std::vector<Board>& boards) {
  std::vector<Board> children;
  for (const Board& board : boards) {
    for (Rows rows = board.safe(); rows != 0;) children.push_back(board.with_queen(take_one(rows)));
  }
  return children;
}

Counts work(apse::dist::worker<Board>& self) {
  apse::array<Counts> total(1);
  while (const auto boards = self.take(kBatch)) {
    // Boards differ widely in cost, so many small blocks balance better.
    apse::forall(boards->size(), apse::tuning{.iterations_per_thread = 1},
                 CountBelow{boards->view(), total.view().data()});
    apse::fence();  // The other boards can be stolen only while they are in the pool.
  }
  return apse::global_ptr_to(total).get();
}

}  // namespace

Frontier fill_first_columns(int queens) {
  // Enough to fill a GPU; and for a search that takes seconds, enough for several batches.
  const std::size_t enough = queens <= 17 ? 200'000 : 2'000'000;
  Frontier frontier{{{(Rows{1} << queens) - 1, 0, 0}}};
  for (int column = 0; column < queens / 2 && frontier.boards.size() < enough; ++column) {
    frontier.boards = fill_next_column(frontier.boards);
    frontier.tree += frontier.boards.size();
  }
  return frontier;
}

Counts search(apse::dist::work_pool<Board>& pool, const std::vector<Board>& boards) {
  const auto found =
      pool.deal_and_run(boards, [](apse::dist::worker<Board>& self) { return work(self); });
  return std::accumulate(found.begin(), found.end(), Counts{});
}

}  // namespace nqueens
