#include "runtime/topology/staging_teams.hpp"

#include <algorithm>
#include <set>

namespace apse::impl {

StagingTeams::StagingTeams(std::span<const GpuSite> gpus, Workers& shared,
                           const CpuSet& permitted_cpus) {
  std::set<CpuSet> homes;
  for (const GpuSite& site : gpus) {
    if (!site.thread_cpus.empty()) homes.insert(site.thread_cpus);
  }
  if (homes.size() > 1) {
    // Threads go by CPUs. Those of nodes without a GPU count only as far as needed to keep a team
    // from outnumbering its CPUs.
    const auto threads = static_cast<std::size_t>(shared.threads());
    std::size_t cpus = 0;
    for (const CpuSet& home : homes) cpus += home.size();
    cpus = std::max(cpus, std::min(threads, permitted_cpus.size()));
    for (const CpuSet& home : homes) {
      const int share = std::max(1, static_cast<int>(threads * home.size() / cpus));
      by_cpus_.try_emplace(home, share, [home] { bind_this_thread(home); });
    }
  }
  for (const GpuSite& site : gpus) {
    const auto team = by_cpus_.find(site.thread_cpus);
    by_gpu_.push_back(team != by_cpus_.end() ? &team->second : &shared);
  }
}

}  // namespace apse::impl
