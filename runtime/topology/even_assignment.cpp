#include "runtime/topology/even_assignment.hpp"

#include <utility>

namespace apse::impl {
namespace {

/// The cheapest chain of moves that takes in a new item and leaves one bin with an item more.
struct Chain {
  std::optional<std::int64_t> cost;
  std::size_t last_moved = 0;
};

/// By bin, for the first item that has none yet. Bellman-Ford ends, because the assignment so far
/// is the cheapest, so that no round of moves gains anything.
std::vector<Chain> cheapest_chains(const CostTable& costs, const std::vector<std::size_t>& bin_of) {
  std::vector<Chain> chains;
  for (const auto& cost : costs[bin_of.size()]) chains.push_back({cost, bin_of.size()});
  for (bool has_improved = true; std::exchange(has_improved, false);) {
    for (std::size_t item = 0; item < bin_of.size(); ++item) {
      const std::size_t from = bin_of[item];
      if (!chains[from].cost) continue;
      for (std::size_t to = 0; to < chains.size(); ++to) {
        if (!costs[item][to]) continue;
        const std::int64_t cost = *chains[from].cost - *costs[item][from] + *costs[item][to];
        if (chains[to].cost && *chains[to].cost <= cost) continue;
        chains[to] = {cost, item};
        has_improved = true;
      }
    }
  }
  return chains;
}

}  // namespace

// A minimum-cost flow, by successive shortest paths.
std::vector<std::size_t> assign_evenly(const CostTable& costs) {
  std::vector<std::size_t> bin_of;
  std::vector<int> load(costs.empty() ? 0 : costs.front().size());
  while (bin_of.size() < costs.size()) {
    const std::vector<Chain> chains = cheapest_chains(costs, bin_of);
    const auto burden = [&](std::size_t bin) { return std::pair{load[bin], chains[bin].cost}; };
    std::size_t bin = 0;
    for (std::size_t other = 1; other < chains.size(); ++other) {
      if (chains[other].cost && (!chains[bin].cost || burden(other) < burden(bin))) bin = other;
    }
    ++load[bin];
    while (chains[bin].last_moved < bin_of.size()) std::swap(bin, bin_of[chains[bin].last_moved]);
    bin_of.push_back(bin);
  }
  return bin_of;
}

}  // namespace apse::impl
