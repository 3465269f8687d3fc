// What is to be done for one item: which versions run, what is copied, and on which streams.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "flow/graph.hpp"

namespace apse::flow::engine {

using StepId = std::size_t;
using ValueId = std::size_t;

/// One of an item's tasks, and so one stream on its GPU.
using TrackId = std::size_t;
inline constexpr TrackId kHostTrack = 0;
inline constexpr TrackId kUploadTrack = 1;

/// From 2 on, even tracks carry chains of GPU modules, and odd ones downloads.
constexpr TrackId track_of_chain(std::size_t chain) { return 2 + 2 * chain; }
constexpr TrackId track_of_downloads(std::size_t series) { return 3 + 2 * series; }
constexpr bool is_chain(TrackId track) { return track >= 2 && track % 2 == 0; }

enum class Action : std::uint8_t {
  receive,   ///< The source's item, or a per-run module's products, which exist already.
  run,       ///< One version of a module.
  upload,    ///< Done once it is queued.
  download,  ///< Done once the product has arrived.
  compare,   ///< Its inputs are pairs: the CPU's product, and the GPU's.
  gate       ///< Everything before it is done. If it has a filter, that may drop the item.
};

/// One product of one version, on one side.
struct Value {
  StepId maker = 0;
  NodeId node = 0;
  std::size_t output = 0;
  version made_by = version::cpu;
};

struct Step {
  Action action = Action::gate;
  NodeId node = 0;
  version which = version::cpu;
  TrackId track = kHostTrack;
  std::vector<ValueId> inputs{};
  std::vector<ValueId> outputs{};
  std::vector<StepId> after{};     ///< Must be done first.
  std::vector<StepId> follows{};   ///< Those of them whose work is on another stream.
  std::vector<StepId> verdicts{};  ///< The filters that a gate heeds, or a comparison compares.
  bool is_followed = false;
  detail::transfer cross = nullptr;
  detail::share share = detail::share::total;  ///< Of a monitor.
};

/// Every step comes after those that it needs. The first receives the item, as the first value.
struct Plan {
  std::vector<Step> steps;
  std::vector<Value> values;
  TrackId tracks = 2;
  bool uses_gpu = false;
};

/// What a plan depends on, beside the graph.
struct Circumstances {
  bool has_gpu = false;
  bool is_cpu_demanded = false;  ///< Then a module needs to be told to use a GPU.
  version preferred = version::cpu;
  bool is_validated = false;
};

/// Throws APSE_ERR_CONFIG if a module that is needed cannot run, be copied or be compared.
Plan make_plan(const Graph& graph, Circumstances given);

}  // namespace apse::flow::engine
