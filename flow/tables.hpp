// The products of per-run modules, on the host and on each GPU that has asked.
#pragma once

#include <apse/event.hpp>
#include <map>
#include <mutex>
#include <tuple>
#include <vector>

#include "flow/graph.hpp"
#include "flow/plan.hpp"

namespace apse::flow::engine {

/// Of what `which` version of a module makes for an item whose GPU is `gpu`.
provenance provenance_of(const Node& node, version which, place gpu);

class Tables {
 public:
  struct Copy {
    detail::product product;
    event arrival;
    bool is_new = false;
  };

  /// Runs the per-run modules that `plan` needs, unless they have run. Counts them in `tally`.
  void prepare(const Graph& graph, const Plan& plan, report& tally);

  [[nodiscard]] const std::vector<detail::product>& on_host(NodeId node) const {
    return on_host_.at(node);
  }

  /// Thread-safe. The first task to ask from a GPU queues the copy.
  Copy on_this_gpu(const Value& table, detail::transfer upload);

 private:
  std::map<NodeId, std::vector<detail::product>> on_host_;
  std::mutex mutex_;
  std::map<std::tuple<NodeId, std::size_t, int>, Copy> copies_;
};

}  // namespace apse::flow::engine
