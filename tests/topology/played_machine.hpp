// The machines of the machines/ folder, as the CPU back end plays them.
#pragma once

#include <string>
#include <vector>

#include "gpu/cpu/cpu_backend.hpp"

namespace apse::test {

/// PCI buses, in the driver's order.
using Buses = std::vector<std::string>;

/// Two on each socket. CPUs 0-1 and 4-5 are on the first, and 2-3 and 6-7 on the second.
inline const Buses kFourCards{"1a", "3b", "8a", "b2"};
/// In pairs on nodes 1, 0, 3 and 2. Node N has CPUs 2N and 2N + 1.
inline const Buses kEightCards{"07", "0f", "47", "4e", "87", "90", "b7", "bd"};

inline std::string machine_file(const std::string& name) {
  return APSE_MACHINES "/" + name + ".xml";
}

inline std::string pci_id_on(const std::string& bus) { return "0000:" + bus + ":00.0"; }

inline impl::gpu::CpuMachine machine_with(const Buses& buses) {
  impl::gpu::CpuMachine machine;
  for (const std::string& bus : buses) {
    machine.cards.push_back({"Played", pci_id_on(bus), impl::GiB, 1});
  }
  return machine;
}

}  // namespace apse::test
