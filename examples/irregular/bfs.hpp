// A breadth-first search, level by level. A small frontier goes top down: its vertices claim their
// neighbours. A large one goes bottom up: each vertex that is left looks for a parent in it.
#pragma once

#include <cstdint>

#include "irregular/graph500.hpp"

namespace irregular {

/// What a search knows of 32 vertices, with a bit for each.
struct Marks {
  static constexpr int kVertices = 32;

  std::uint32_t reached;
  std::uint32_t frontier;  ///< Those that the last level reached.

  static APSE_KERNEL std::uint32_t bit(Index vertex) { return 1U << (vertex & (kVertices - 1)); }
};

APSE_KERNEL inline bool is_reached(const view<const Marks>& marks, Index vertex) {
  return (marks[vertex >> 5].reached & Marks::bit(vertex)) != 0;
}
APSE_KERNEL inline bool is_in_frontier(const view<const Marks>& marks, Index vertex) {
  return (marks[vertex >> 5].frontier & Marks::bit(vertex)) != 0;
}

/// By the edges of the frontier, and those of the vertices that are left.
constexpr bool goes_bottom_up(Index frontier, Index left) { return frontier * 25 > left; }

/// Blocks of vertices that are cut only between Marks.
dist::domain<1> vertices_for_search(Index count,
                                    const std::vector<apse::place>& places = apse::all_gpus());

class Search {
 public:
  /// The graph's vertices come from vertices_for_search().
  explicit Search(const Graph& graph);
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;
  ~Search() = default;

  void run(Vertex root);
  /// See check_search().
  [[nodiscard]] const dist::array<Vertex>& parents() const { return parents_; }

  // The two loops of a level. nvcc allows no kernel in a private function.
  void claim_neighbours();
  /// Marks the vertices that have a new parent. Bottom up, it first looks for one for each.
  void find_frontier(bool is_bottom_up);

 private:
  const Graph& graph_;
  dist::array<Vertex> parents_;
  dist::array<Marks> marks_;      ///< Each is at the place of its vertices.
  dist::array<Marks> all_marks_;  ///< A copy at every place, as of the last level.
  dist::scalar<apse::sum<Index>> frontier_edges_;
  dist::graph clear_;
  dist::graph top_down_;
  dist::graph bottom_up_;
};

}  // namespace irregular
