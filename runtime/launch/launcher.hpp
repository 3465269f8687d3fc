// Checks a launch, and runs it where the task is.
#pragma once

#include <apse/launch.h>

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "runtime/algorithm/workspace.hpp"
#include "runtime/launch/checks.hpp"
#include "runtime/launch/halts.hpp"
#include "runtime/launch/kernel.hpp"
#include "runtime/launch/marshaller.hpp"

namespace apse::impl {

/// One task's. A launch has at most APSE_MAX_ARGS arguments.
class Launcher {
 public:
  /// The calling thread's timeline, or null if it has never called Apse.
  using FindTimeline = Timeline* (*)();
  enum class Return : std::uint8_t { queued, done };

  Launcher(const AlgorithmContext& context, FindTimeline find_timeline)
      : context_{context},
        find_timeline_{find_timeline},
        gpus_are_cpus_{context.backend.kind() == APSE_BACKEND_CPU} {}

  /// A failure names the kernel and the place.
  Return launch(apse_kernel& kernel, const apse_shape& shape, std::span<const apse_arg> args);
  void preload(apse_kernel& kernel);
  const apse_kernel::Code& code_here(apse_kernel& kernel) const {
    const int here = context_.timeline.here();
    return here == APSE_HOST ? kernel.code_for_host(context_.backend)
                             : kernel.code_for(context_.backend, here);
  }

  [[nodiscard]] apse_shape shape_for(std::uint64_t iterations,
                                     std::span<const apse_arg> args) const;
  /// Valid until the next call.
  std::span<const apse_arg> as_unsized(std::span<void* const> pointers);

  [[nodiscard]] Halts& halts() { return halts_; }
  void release_buffers() { ring_.release(); }

 private:
  Return marshal_and_run(Marshaller& marshaller, const Marshaller::Call& call);
  /// Empty on a host, where it returns when the kernel has run.
  std::optional<Stamp> run(const gpu::Launch& launch);

  const AlgorithmContext& context_;
  const FindTimeline find_timeline_;
  const bool gpus_are_cpus_;
  Halts halts_{context_.pools, context_.allocator};
  ArgumentRing ring_{context_};
  Marshaller marshaller_{context_, halts_, ring_};
  std::vector<apse_arg> unsized_;
};

}  // namespace apse::impl
