// Graph 500's breadth-first search, by the code of examples/irregular.
#include <bit>
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "benchmarks/irregular/common.hpp"
#include "irregular/bfs.hpp"

#if APSE_BENCH_VENDOR
#include "benchmarks/irregular/both_ways.hpp"
#include "benchmarks/irregular/frontier.hpp"
#endif

namespace bench::whole::bfs {
namespace {

using irregular::Vertex;

constexpr const char* kWhat = "a breadth-first search of a Graph 500 graph";
constexpr const char* kUnit = "Gedges/s";

/// Those of the least scale that has enough vertices, with any others folded onto the first.
irregular::EdgeList edges_among(Vertex count, const std::vector<apse::place>& gpus) {
  const auto scale = static_cast<int>(std::bit_width(static_cast<unsigned>(count - 1)));
  irregular::EdgeList edges = irregular::random_edges(scale, gpus);
  for (dist::array<Vertex>* ends : {&edges.sources, &edges.targets}) *ends = *ends % count;
  return edges;
}

struct Problem {
  Problem(Vertex count, const std::vector<apse::place>& gpus)
      : edges{edges_among(count, gpus)},
        graph{irregular::vertices_for_search(count, gpus), edges},
        roots{choose_roots(graph.vertices(), edges)} {}

  irregular::EdgeList edges;
  irregular::Graph graph;
  std::vector<Vertex> roots;
};

/// Each row's samples go through the roots in the same order.
template <class Search, class... More>
scaling::Run searches(const std::shared_ptr<const Problem>& problem, const More&... more) {
  const auto search = std::make_shared<Search>(problem->graph, more...);
  return [problem, search, samples = std::size_t{0}]() mutable -> scaling::Sample {
    const Vertex root = problem->roots[samples++ % problem->roots.size()];
    const double seconds = irregular::seconds_of([&] { search->run(root); });
    const Index edges = check_search(problem->edges, root, search->parents()).edges;
    return {static_cast<double>(edges) / 1e9, seconds};
  };
}

std::vector<Row> plain_rows([[maybe_unused]] const Setting& setting,
                            [[maybe_unused]] const std::shared_ptr<const Problem>& problem) {
#if APSE_BENCH_VENDOR
  if (setting.context.machine.has_gpu()) {
    Row top_down{setting.vendor.name + " on the whole card",
                 rate_of(searches<frontier::Search>(problem, setting))};
    if (is_card_in_eight_parts(setting)) top_down.target = at_least(0.8);
    return {top_down,
            {"with bottom-up levels", rate_of(searches<both_ways::Search>(problem, setting))}};
  }
#endif
  return {skipped_gpu_baselines()};
}

void compare_all(const Setting& setting) {
  const bool is_small = setting.context.is_small();
  for (const Vertex count : {is_small ? 1000 : 4'000'000, is_small ? 1 << 10 : 1 << 22}) {
    const auto problem = std::make_shared<const Problem>(count, setting.gpus);
    const std::string vertices = std::to_string(count);
    Result result =
        setting.result("bfs", vertices, kUnit, kWhat + (" of " + vertices + " vertices"),
                       rate_of(searches<irregular::Search>(problem)));
    setting.measure({&result}, plain_rows(setting, problem));
    setting.context.report(result);
  }
}

scaling::Run point_of_curve(const scaling::Trial& trial) {
  const int scale = trial.is_small() ? 8 : trial.mode == scaling::Mode::strong ? 22 : 19;
  return searches<irregular::Search>(
      std::make_shared<const Problem>(static_cast<Vertex>(trial.scale() << scale), trial.gpus));
}

const Registration on_parts{"bfs",
                            [](const Context& context) { global::on_parts(context, compare_all); },
                            Locales::first, Turn::late};
const scaling::Registration as_curve{curve("bfs", kWhat, kUnit, point_of_curve)};

}  // namespace
}  // namespace bench::whole::bfs
