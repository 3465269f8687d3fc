// Which of a node's cards each of its processes gets.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/topology/cpu_set.hpp"

namespace apse::impl {

struct VisibleCard {
  std::string pci_id;
  CpuSet near_cpus;  ///< Permitted or not. Empty if unknown.
};

struct LocalProcess {
  CpuSet permitted_cpus;
  std::vector<VisibleCard> cards;  ///< In its driver's order. Not empty.
};

/// For each process, ascending indices into its own `cards`. Every process gets a card and every
/// card a process, as evenly as what they see allows, and then as near as possible. Where nearness
/// does not decide, neighbouring processes get neighbouring cards.
std::vector<std::vector<int>> divide_cards(std::span<const LocalProcess> processes);

}  // namespace apse::impl
