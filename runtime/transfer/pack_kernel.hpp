// The kernel that moves a box in one launch.
#pragma once

#include "gpu/backend.hpp"
#include "runtime/launch/built_in_kernel.hpp"
#include "runtime/transfer/box.hpp"

namespace apse::impl {

/// Thread-safe. Its launches finish before it is destroyed.
class PackKernel {
 public:
  PackKernel(gpu::Backend& backend, int gpu_count);

  /// False if the library has no code that suits this GPU.
  [[nodiscard]] bool runs_on(int gpu) const { return kernel_.runs_on(gpu) && turner_.runs_on(gpu); }

  /// Returns once queued. Each end is page-locked or within the stream's reach; they do not
  /// overlap.
  void launch(gpu::Stream stream, const Box& box, Slice slice, gpu::Direction direction) const;

 private:
  BuiltInKernel kernel_;
  BuiltInKernel turner_;
};

}  // namespace apse::impl
