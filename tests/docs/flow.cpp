// The program that opens the page on flows, and what that page's fragments take for granted.
#include <apse/apse.hpp>
#include <apse/flow.hpp>

#include <iostream>
#include <optional>
#include <vector>

#include "blocks/flows/flows.cpp"

struct Hit {
  float x;
};
struct Hits {
  std::vector<Hit> all;
};
struct Clusters {
  std::vector<int> seeds;
};

apse::array<int> count_hits(const Clusters&) { return {}; }
Hits place_hits(const Clusters&, int) { return {}; }
#include "blocks/flows/waiting-for-a-result.cpp"

#include "blocks/flows/products.cpp"

using Clustering = Clusters (*)(const Samples&);
void validation(flow::job& job, Clustering f, Clustering g, Hits (*h)(const Clusters&)) {
#include "blocks/flows/validation.cpp"
}
