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
  /// Fences the calling thread's task, unless it has none or that is the launcher's.
  using JoinHelper = void (*)(const Timeline& launchers);
  enum class Return : std::uint8_t { queued, done };

  Launcher(const AlgorithmContext& context, HaltRecords& halt_records, JoinHelper join_helper)
      : context_{context},
        join_helper_{join_helper},
        gpus_are_cpus_{context.backend.kind() == APSE_BACKEND_CPU},
        halts_{halt_records, context.allocator, context.timeline.statuses} {}

  /// A failure names the kernel and the place.
  Return launch(apse_kernel& kernel, const apse_shape& shape, std::span<const apse_arg> args);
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
  std::optional<Stamp> run(const Marshaller::Call& call, std::span<const apse_arg> args);

  const AlgorithmContext& context_;
  const JoinHelper join_helper_;
  const bool gpus_are_cpus_;
  Halts halts_;
  ArgumentRing ring_{context_};
  Marshaller marshaller_{context_, halts_, ring_};
  std::vector<apse_arg> unsized_;
};

}  // namespace apse::impl
