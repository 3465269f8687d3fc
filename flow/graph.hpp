// The modules of a job, each checked and joined to the producers of its inputs.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "flow/definition.hpp"

namespace apse::flow::engine {

using NodeId = std::size_t;

/// The source is a node with one output and no function.
inline constexpr NodeId kSource = 0;

struct Input {
  NodeId producer = 0;
  std::size_t output = 0;
  std::optional<version> only;
  ByVersion<detail::port> ports{};
};

struct Output {
  const std::type_info* type = nullptr;
  detail::port on_gpu{};  ///< If there is a GPU version.
  Comparer compare{};     ///< Empty if there is no way.
};

struct BoundParameter {
  std::string name;
  detail::scalar common;
  ByVersion<std::optional<detail::scalar>> overrides{};
  ByVersion<std::optional<detail::parameter_range>> ranges{};  ///< Of the versions that take it.

  [[nodiscard]] const detail::scalar& value(version which) const {
    return overrides[which] ? *overrides[which] : common;
  }
};

enum class Role : std::uint8_t { producer, filter, consumer, monitor };

struct Node : Module {
  [[nodiscard]] bool has(version which) const { return versions[which].has_value(); }
  [[nodiscard]] bool has_both() const { return has(version::cpu) && has(version::gpu); }

  /// Calls one version. `accumulated` is a monitor's.
  [[nodiscard]] detail::outcome call(version which, std::span<const detail::argument> given,
                                     const item* current, void* accumulated) const;

  Role role = Role::producer;
  std::vector<Input> inputs{};
  std::vector<Output> outputs{};
  std::vector<BoundParameter> bound{};
  std::optional<detail::accumulator> sum{};
};

/// Has no cycle. Its parameters have no values until the settings are applied.
struct Graph {
  /// Throws APSE_ERR_CONFIG, naming the modules at fault.
  explicit Graph(const Definition& definition);

  /// `context` says who is asking, for the error.
  [[nodiscard]] NodeId find(std::string_view name, std::string_view context) const;

  std::vector<Node> nodes;
};

}  // namespace apse::flow::engine
