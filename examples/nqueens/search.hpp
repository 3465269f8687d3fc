// Counts the ways to put N queens on an N x N board so that none attacks another.
#pragma once

#include <apse/dist/work_pool.hpp>

#include <cstdint>
#include <vector>

#include "board.hpp"

namespace nqueens {

/// A kernel ends on a few long searches, so a batch is several times what fills a GPU.
inline constexpr std::int64_t kBatch = 1 << 20;
inline constexpr std::int64_t kLeastSteal = 1 << 12;

/// All safe ways to fill the first few columns.
struct Frontier {
  std::vector<Board> boards;
  std::uint64_t tree = 0;  ///< Up to and with these boards.
};

/// `queens` is from 1 to kMaxQueens.
Frontier fill_first_columns(int queens);

/// Counts what lies below the boards, with the pool's workers.
Counts search(apse::dist::work_pool<Board>& pool, const std::vector<Board>& boards);

}  // namespace nqueens
