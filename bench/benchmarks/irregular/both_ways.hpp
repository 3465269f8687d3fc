// The search of examples/irregular on flat arrays: top down or bottom up, by the same rule. Only
// for files that go through the GPU compiler.
#pragma once

#include <utility>

#include "benchmarks/irregular/flat_graph.hpp"
#include "benchmarks/irregular/sums.hpp"
#include "irregular/bfs.hpp"

namespace bench::whole::both_ways {

using irregular::Marks;
using irregular::Piece;
using irregular::Vertex;
using Count = unsigned long long;

struct Arrays {
  int vertices;
  int piece_count;
  const Index* starts;
  const Index* ends;
  const Vertex* targets;
  const Piece* pieces;
  Vertex* parents;
  Marks* marks;  ///< As of the last level.
  Marks* next_marks;
  Count* edges;  ///< Of all vertices that are reached.

  [[nodiscard]] __device__ Marks marks_of(Vertex v) const {
    const Marks all = marks[static_cast<unsigned>(v) / kWarp];
    return {all.reached & Marks::bit(v), all.frontier & Marks::bit(v)};
  }
};

static __global__ void clear(Arrays a, Vertex root) {
  const auto v = static_cast<Vertex>(blockIdx.x * kThreads + threadIdx.x);
  if (v >= a.vertices) return;
  a.parents[v] = v == root ? root : -1;
  if (v % kWarp == 0) a.marks[v / kWarp] = {};
  if (v == 0) *a.edges = 0;
}

static __global__ void claim_neighbours(Arrays a) {
  const auto k = static_cast<int>(blockIdx.x * kThreads + threadIdx.x);
  if (k >= a.piece_count || a.marks_of(a.pieces[k].source).frontier == 0) return;
  const Piece piece = a.pieces[k];
  for (int e = 0; e < piece.count; ++e) {
    const Vertex v = a.targets[piece.first + e];
    if (a.marks_of(v).reached == 0) a.parents[v] = piece.source;
  }
}

static __global__ void find_frontier(Arrays a, bool is_bottom_up) {
  const auto v = static_cast<Vertex>(blockIdx.x * kThreads + threadIdx.x);
  bool is_found = false;
  if (v < a.vertices && a.marks_of(v).reached == 0) {
    if (is_bottom_up) {
      for (Index e = a.starts[v], end = a.ends[v]; !is_found && e < end; ++e) {
        is_found = a.marks_of(a.targets[e]).frontier != 0;
        if (is_found) a.parents[v] = a.targets[e];
      }
    } else {
      is_found = a.parents[v] >= 0;
    }
  }
  const unsigned found = sum_of_lanes(is_found ? Marks::bit(v) : 0, kWarp);
  if (v < a.vertices && v % kWarp == 0)
    a.next_marks[v / kWarp] = {a.marks[v / kWarp].reached | found, found};
  add_from_block(a.edges, static_cast<Count>(is_found ? a.ends[v] - a.starts[v] : 0));
}

class Search {
 public:
  Search(const irregular::Graph& graph, const Setting& setting)
      : graph_{graph, setting},
        pieces_{flattened(graph.pieces, setting)},
        marks_{in_one_part(2 * words(), setting)},
        edges_{in_one_part(1, setting)},
        card_{setting},
        arrays_{static_cast<int>(graph_.starts.size()),
                static_cast<int>(pieces_.size()),
                address_of(graph_.starts),
                address_of(graph_.ends),
                address_of(graph_.targets),
                address_of(pieces_),
                address_of(graph_.parents),
                address_of(marks_),
                address_of(marks_) + words(),
                address_of(edges_)} {}

  [[nodiscard]] const dist::array<Vertex>& parents() const { return graph_.parents; }

  void run(Vertex root) const {
    const vendor::Stream& stream = card_.stream();
    const unsigned blocks = blocks_for(arrays_.vertices);
    Index& reached = *static_cast<Index*>(edges_on_host_.get());
    Arrays a = arrays_;
    card_.run([&] {
      clear<<<blocks, kThreads, 0, stream.get()>>>(a, root);
      bool is_bottom_up = false;
      for (Index before = 0;; before = reached) {
        find_frontier<<<blocks, kThreads, 0, stream.get()>>>(a, is_bottom_up);
        std::swap(a.marks, a.next_marks);
        vendor::check_launch();
        vendor::download(&reached, a.edges, sizeof(reached), stream);
        if (reached == before) return;
        is_bottom_up = irregular::goes_bottom_up(reached - before, graph_.targets.size() - reached);
        if (!is_bottom_up)
          claim_neighbours<<<blocks_for(a.piece_count), kThreads, 0, stream.get()>>>(a);
      }
    });
  }

 private:
  [[nodiscard]] Index words() const { return (graph_.starts.size() + kWarp - 1) / kWarp; }

  FlatGraph graph_;
  dist::array<Piece> pieces_;
  dist::array<Marks> marks_;
  dist::array<Count> edges_;
  Card card_;
  Arrays arrays_;
  vendor::PinnedMemory edges_on_host_ = vendor::allocate_pinned(sizeof(Count));
};

}  // namespace bench::whole::both_ways
