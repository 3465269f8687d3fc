// Checks a launch, and runs it where the task is.
#pragma once

#include <apse/launch.h>

#include <cstdint>
#include <span>

#include "base/workers.hpp"
#include "gpu/backend.hpp"
#include "runtime/launch/kernel.hpp"
#include "runtime/task/timeline.hpp"

namespace apse::impl {

/// One task's.
class Launcher {
 public:
  /// The calling thread's timeline, or null if it has never called Apse.
  using FindTimeline = Timeline* (*)();

  Launcher(gpu::Backend& backend, Workers& workers, Timeline& timeline, FindTimeline find_timeline)
      : backend_{backend},
        workers_{workers},
        timeline_{timeline},
        find_timeline_{find_timeline},
        gpus_are_cpus_{backend.kind() == APSE_BACKEND_CPU} {}

  /// A failure names the kernel and the place.
  void launch(apse_kernel& kernel, const apse_shape& shape, std::span<const apse_arg> args);
  void preload(apse_kernel& kernel);

  [[nodiscard]] apse_shape shape_for(std::uint64_t iterations) const;

 private:
  void run(apse_kernel& kernel, const apse_shape& shape, std::span<const apse_arg> args);

  gpu::Backend& backend_;
  Workers& workers_;
  Timeline& timeline_;
  const FindTimeline find_timeline_;
  const bool gpus_are_cpus_;
};

}  // namespace apse::impl
