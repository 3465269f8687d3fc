// What the baselines of `bfs` search.
#pragma once

#include "benchmarks/irregular/common.hpp"
#include "irregular/graph500.hpp"

namespace bench::whole {

/// A copy of a graph in one part, and room for the parents.
struct FlatGraph {
  FlatGraph(const irregular::Graph& graph, const Setting& setting)
      : starts{flattened(graph.bounds.starts, setting)},
        ends{flattened(graph.bounds.ends, setting)},
        targets{flattened(graph.targets, setting)},
        parents{starts.distributed_domain()} {}

  dist::array<Index> starts;
  dist::array<Index> ends;
  dist::array<irregular::Vertex> targets;
  dist::array<irregular::Vertex> parents;
};

}  // namespace bench::whole
