// Checks a launch, and runs it where the task is.
#pragma once

#include <apse/launch.h>

#include <cstdint>
#include <span>

#include "base/workers.hpp"
#include "gpu/backend.hpp"
#include "runtime/launch/kernel.hpp"
#include "runtime/launch/offloaded_arguments.hpp"
#include "runtime/memory/allocator.hpp"
#include "runtime/task/timeline.hpp"
#include "runtime/transfer/copier.hpp"

namespace apse::impl {

/// One task's.
class Launcher {
 public:
  /// The calling thread's timeline, or null if it has never called Apse.
  using FindTimeline = Timeline* (*)();

  Launcher(gpu::Backend& backend, const Pools& pools, Workers& workers, Timeline& timeline,
           Allocator& allocator, Copier& copier, FindTimeline find_timeline)
      : backend_{backend},
        pools_{pools},
        workers_{workers},
        timeline_{timeline},
        allocator_{allocator},
        copier_{copier},
        find_timeline_{find_timeline},
        gpus_are_cpus_{backend.kind() == APSE_BACKEND_CPU} {}

  /// A failure names the kernel and the place.
  void launch(apse_kernel& kernel, const apse_shape& shape, std::span<const apse_arg> args);
  void preload(apse_kernel& kernel);

  [[nodiscard]] apse_shape shape_for(std::uint64_t iterations) const;

 private:
  void run_on_host(apse_host_entry entry, const apse_shape& shape, std::span<const apse_arg> args);
  void queue(int gpu, gpu::Launch launch);
  Stamp submit(int gpu, const gpu::Launch& launch);

  gpu::Backend& backend_;
  const Pools& pools_;
  Workers& workers_;
  Timeline& timeline_;
  Allocator& allocator_;
  Copier& copier_;
  const FindTimeline find_timeline_;
  const bool gpus_are_cpus_;
  OffloadedArguments offloaded_;
};

}  // namespace apse::impl
