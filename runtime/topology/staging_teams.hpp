// The threads that move a GPU's pageable copies in and out of its staging buffers.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "base/workers.hpp"
#include "runtime/topology/gpu_site.hpp"

namespace apse::impl {

/// Where GPUs are on several NUMA nodes, each node has a team on its own CPUs, which starts with
/// its first copy. Together they have no more threads than the shared team, which serves every
/// other GPU. Thread-safe.
class StagingTeams {
 public:
  StagingTeams(std::span<const GpuSite> gpus, Workers& shared, const CpuSet& permitted_cpus);

  [[nodiscard]] Workers& near(int gpu) const { return *by_gpu_[static_cast<std::size_t>(gpu)]; }

 private:
  std::map<CpuSet, Workers> by_cpus_;
  std::vector<Workers*> by_gpu_;
};

}  // namespace apse::impl
