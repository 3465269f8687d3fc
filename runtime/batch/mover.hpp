// The kernel that stands in for a batch's short copies and fills.
#pragma once

#include "gpu/backend.hpp"
#include "runtime/batch/move.hpp"
#include "runtime/launch/built_in_kernel.hpp"

namespace apse::impl {

/// A graph of kernels alone is the cheapest to change, and has no hand-over to a copy engine in it.
/// Thread-safe. Its launches finish before it is destroyed.
class Mover {
 public:
  Mover(gpu::Backend& backend, int gpu_count);

  [[nodiscard]] gpu::Backend& backend() const { return backend_; }

  /// Returns once queued. False, with nothing queued, if the move is better left to the driver.
  [[nodiscard]] bool queue(gpu::Stream stream, const Move& move, gpu::Direction direction) const;

 private:
  gpu::Backend& backend_;
  BuiltInKernel kernel_;
};

}  // namespace apse::impl
