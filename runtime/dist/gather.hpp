// Reads and updates of a table by a list of indices. <apse/dist_algorithm.h> has their rules.
//
// Where every place can map the table, one kernel for each part goes straight to the elements.
// Otherwise each part sorts its indices by owner, drops the repeats, and sends the rest.
#pragma once

#include <apse/dist_algorithm.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/algorithm/element_type.hpp"
#include "runtime/dist/algorithm_call.hpp"

namespace apse::impl::distributed {

/// It does not change, so it is thread-safe.
struct Plan {
  LayoutPtr table;
  LayoutPtr copies;  ///< Each part has one for each distinct index of that part of the list.
  bool is_direct{};
  /// If it is direct, the index of each copy. Otherwise what each owner is asked for, as positions
  /// in the parts of the table laid end to end.
  apse_dist_slice names{};
  apse_type name_type{};
  std::vector<Run> to_owners;  ///< From `copies` to `names`, unless it is direct.
};

/// Which way the elements go: a gather, or a scatter with its operator.
struct Move {
  bool is_scatter = false;
  apse_op op{};
  apse_type type{};
  /// One for all indices, which then stand in for the items too.
  std::optional<std::uint64_t> value{};

  [[nodiscard]] std::string text() const {
    return is_scatter ? fmt::format("scatter ({})", operation_text(op, type)) : "gather";
  }
  [[nodiscard]] apse_access of_table() const { return is_scatter ? APSE_WRITE : APSE_READ; }
  [[nodiscard]] apse_access of_items() const { return is_scatter ? APSE_READ : APSE_WRITE; }
};

/// The items are a gather's destination, or a scatter's values.
void move_once(const AlgorithmCall::Modules& modules, Task& task, const Move& move,
               const apse_dist_slice& table, apse_type index_type, const apse_dist_slice& index,
               const apse_dist_slice& items);
void move_by_plan(const AlgorithmCall::Modules& modules, Task& task, const Move& move,
                  const Plan& plan, const apse_dist_slice& table, const apse_dist_slice& copies);

/// The caller destroys `slots`, and the plan's names.
Plan make_plan(const AlgorithmCall::Modules& modules, Task& task, const apse_dist_slice& table,
               apse_type index_type, const apse_dist_slice& index, apse_dist_slice& slots);

// --- For those, with checked arguments ---

/// Fills `slots`, which is cut like the indices. Those have no replicas.
Plan make_plan(AlgorithmCall& call, const Section& table, const IndexList& index,
               const Section& slots, bool is_direct);

/// Where each part of a layout begins if all are laid end to end, and then their end.
Counts starts_of(const Layout& layout);

}  // namespace apse::impl::distributed

struct apse_dist_plan {
  apse::impl::distributed::Plan plan;
};
