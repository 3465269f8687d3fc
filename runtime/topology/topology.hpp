// The machine's CPUs, and where its cards are among them.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "gpu/backend.hpp"
#include "runtime/topology/gpu_site.hpp"

namespace apse::impl {

/// Thread-safe.
class Topology {
 public:
  Topology();

  /// How many threads a loop should use, given the affinity mask and the CPU quota.
  [[nodiscard]] int default_threads() const;

  /// This process's GPU sublocales: one per card unless a count is given. The parts of one card
  /// are neighbours. Their compute units are left for the back end to grant.
  [[nodiscard]] std::vector<GpuSite> place_gpus(std::span<const gpu::Card> cards,
                                                std::optional<int> count) const;

 private:
  int permitted_cpus_;
};

}  // namespace apse::impl
