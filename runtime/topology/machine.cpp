#include "runtime/topology/machine.hpp"

#include <hwloc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

namespace apse::impl {
namespace {

using Hwloc = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;
using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

std::vector<int> members_of(hwloc_const_bitmap_t set) {
  std::vector<int> members;
  for (int member = hwloc_bitmap_first(set); member >= 0 && member <= hwloc_bitmap_last(set);
       member = hwloc_bitmap_next(set, member)) {
    members.push_back(member);
  }
  return members;
}

// hwloc opens every plugin as it starts, and with them X11, OpenCL and the vendors' libraries. Only
// this variable stops it. Linux shows PCI without a plugin, and there is a built-in XML reader.
Hwloc start_without_plugins() {
  constexpr const char* kVariable = "HWLOC_PLUGINS_BLACKLIST";
  constexpr const char* kPlugins =
      "hwloc_gl,hwloc_opencl,hwloc_cuda,hwloc_nvml,hwloc_rsmi,hwloc_levelzero,hwloc_pci,"
      "hwloc_xml_libxml";
  // NOLINTBEGIN(concurrency-mt-unsafe): as the back ends do, while apse_init() holds its lock
  const bool is_ours = std::getenv(kVariable) == nullptr && setenv(kVariable, kPlugins, 0) == 0;
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) topology = nullptr;
  if (is_ours) unsetenv(kVariable);
  // NOLINTEND(concurrency-mt-unsafe)
  return {topology, hwloc_topology_destroy};
}

Hwloc load_topology() {
  Hwloc hwloc = start_without_plugins();
  if (!hwloc) return hwloc;
  hwloc_topology_t topology = hwloc.get();
  // These may be built in, or have been opened for the application. x86 would move this thread
  // from CPU to CPU.
  for (const char* component : {"gl", "opencl", "cuda", "nvml", "rsmi", "levelzero", "x86"}) {
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, component);
  }
  hwloc_topology_set_cache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
  hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
  // With what is forbidden, so that a card next to a forbidden node is not taken to be elsewhere.
  hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  if (hwloc_topology_load(topology) != 0) hwloc.reset();
  return hwloc;
}

/// Those of the control group, and of `numactl --membind` if that is in force.
std::vector<int> permitted_nodes(hwloc_topology_t topology) {
  const hwloc_const_nodeset_t allowed = hwloc_topology_get_allowed_nodeset(topology);
  const Bitmap bound{hwloc_bitmap_alloc(), hwloc_bitmap_free};
  hwloc_membind_policy_t policy = HWLOC_MEMBIND_DEFAULT;
  const int flags = HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET;
  if (!bound || hwloc_get_membind(topology, bound.get(), &policy, flags) != 0 ||
      policy != HWLOC_MEMBIND_BIND) {
    return members_of(allowed);
  }
  hwloc_bitmap_and(bound.get(), bound.get(), allowed);
  return members_of(bound.get());
}

Vicinity vicinity_of(hwloc_topology_t topology, const gpu::Card& card) {
  hwloc_obj* device = hwloc_get_pcidev_by_busidstring(topology, card.pci_id.c_str());
  if (device == nullptr) {
    // ROCm gives the partitions of a card function numbers that the bus does not have.
    const std::string whole_card = card.pci_id.substr(0, card.pci_id.rfind('.')) + ".0";
    device = hwloc_get_pcidev_by_busidstring(topology, whole_card.c_str());
  }
  if (device == nullptr) return {};
  const hwloc_obj* const holder = hwloc_get_non_io_ancestor_obj(topology, device);
  if (hwloc_bitmap_weight(holder->nodeset) == 1) {
    return {hwloc_bitmap_first(holder->nodeset), members_of(holder->cpuset)};
  }
  // A device whose place the firmware does not tell hangs from the root.
  return holder->parent == nullptr ? Vicinity{} : Vicinity{-1, members_of(holder->cpuset)};
}

}  // namespace

Machine survey_machine(std::span<const gpu::Card> cards, const CpuSet& mask) {
  Machine machine{true, mask, {}, std::vector<Vicinity>(cards.size())};
  const auto is_on_the_bus = [](const gpu::Card& card) { return !card.pci_id.empty(); };
  if (std::ranges::none_of(cards, is_on_the_bus)) return machine;
  const Hwloc hwloc = load_topology();
  if (!hwloc) return machine;

  const CpuSet allowed = members_of(hwloc_topology_get_allowed_cpuset(hwloc.get()));
  machine.is_this_system = hwloc_topology_is_thissystem(hwloc.get()) != 0;
  machine.permitted_cpus = machine.is_this_system ? common_cpus(allowed, mask) : allowed;
  machine.permitted_nodes = permitted_nodes(hwloc.get());
  std::ranges::transform(cards, machine.of_card.begin(),
                         [&](const gpu::Card& card) { return vicinity_of(hwloc.get(), card); });
  return machine;
}

}  // namespace apse::impl
