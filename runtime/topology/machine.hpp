// What hwloc knows of the machine, as plain data.
#pragma once

#include <span>
#include <vector>

#include "gpu/backend.hpp"
#include "runtime/topology/cpu_set.hpp"

namespace apse::impl {

/// What is next to a card, whether or not this process may use it.
struct Vicinity {
  int numa_node = -1;  ///< -1 if unknown, or if several are as near.
  CpuSet cpus;         ///< Empty if unknown.
};

struct Machine {
  /// False if hwloc was told to describe another, whose numbers mean nothing to this kernel.
  bool is_this_system = true;
  CpuSet permitted_cpus;
  std::vector<int> permitted_nodes;  ///< Ascending.
  std::vector<Vicinity> of_card;
};

/// Looks up `cards` for a process whose affinity mask is `mask`. Whatever hwloc cannot find, or if
/// it cannot start at all, is left unknown.
Machine survey_machine(std::span<const gpu::Card> cards, const CpuSet& mask);

}  // namespace apse::impl
