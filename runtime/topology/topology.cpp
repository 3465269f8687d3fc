#include "runtime/topology/topology.hpp"

#include <sched.h>
#include <unistd.h>

#include "runtime/topology/cpu_quota.hpp"

namespace apse::impl {

Topology::Topology() {
  cpu_set_t mask;
  permitted_cpus_ = sched_getaffinity(getpid(), sizeof(mask), &mask) == 0 ? CPU_COUNT(&mask) : 1;
}

int Topology::default_threads() const { return threads_for(permitted_cpus_, cpu_quota()); }

std::vector<GpuSite> Topology::place_gpus(std::span<const gpu::Card> cards,
                                          std::optional<int> count) const {
  const int card_count = static_cast<int>(cards.size());
  const int total = count.value_or(card_count);
  std::vector<GpuSite> sites;
  for (int index = 0; index < card_count; ++index) {
    GpuSite site;
    site.card_index = index;
    site.card = cards[static_cast<std::size_t>(index)];
    site.parts = total / card_count + (index < total % card_count ? 1 : 0);
    sites.insert(sites.end(), static_cast<std::size_t>(site.parts), site);
  }
  return sites;
}

}  // namespace apse::impl
