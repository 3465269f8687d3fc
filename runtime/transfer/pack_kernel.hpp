// The kernel that moves a box in one launch.
#pragma once

#include <memory>
#include <vector>

#include "gpu/backend.hpp"
#include "runtime/transfer/box.hpp"

namespace apse::impl {

/// Thread-safe. Its launches finish before it is destroyed.
class PackKernel {
 public:
  /// Loads it on every GPU now, because a later load could wait for running kernels.
  PackKernel(gpu::Backend& backend, int gpu_count);

  /// False if the library has no code that suits this GPU.
  [[nodiscard]] bool runs_on(int gpu) const {
    return functions_[static_cast<std::size_t>(gpu)] != nullptr;
  }

  /// Returns once queued. Each end is page-locked or within the stream's reach; they do not
  /// overlap.
  void launch(gpu::Stream stream, const Box& box, Slice slice, gpu::Direction direction) const;

 private:
  struct Unload {
    gpu::Backend* backend;
    void operator()(void* module) const;
  };

  void* load(int gpu);

  gpu::Backend& backend_;
  std::unique_ptr<void, Unload> module_;
  std::vector<void*> functions_;  ///< By GPU.
};

}  // namespace apse::impl
