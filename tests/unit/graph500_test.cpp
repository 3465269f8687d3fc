// What the search's rate rests on, and the sum of its checksums does not show.
#include "irregular/graph500.hpp"

#include <gtest/gtest.h>

#include "irregular/bfs.hpp"

namespace irregular {
namespace {

TEST(Graph500, TheFirstSearchHasItsKnownRootEdgesAndLevels) {
  struct Known {
    int scale;
    Vertex source, target, root;
    Index edges;
    Word checksum;
  };
  apse::run([] {
    for (const Known known : {Known{10, 410, 435, 987, 16'384, 0x1da26a},
                              Known{16, 42'254, 983, 62'427, 1'048'565, 0x1cfaad082}}) {
      const EdgeList edges = random_edges(known.scale);
      EXPECT_EQ(edges.sources.get({0}), known.source);
      EXPECT_EQ(edges.targets.get({0}), known.target);
      const dist::domain<1> vertices = vertices_for_search(Index{1} << known.scale);
      EXPECT_EQ(choose_roots(vertices, edges).at(0), known.root);
      const Graph graph{vertices, edges};
      Search search{graph};
      search.run(known.root);
      const SearchFacts facts = check_search(edges, known.root, search.parents());
      EXPECT_EQ(facts.edges, known.edges);
      EXPECT_EQ(facts.checksum, known.checksum);
    }
  });
}

}  // namespace
}  // namespace irregular
