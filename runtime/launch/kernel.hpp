// Kernels, which exist apart from any one run of the runtime.
#pragma once

#include <apse/launch.h>

#include <atomic>
#include <mutex>
#include <string>
#include <vector>

#include "gpu/backend.hpp"

/// Thread-safe.
struct apse_kernel {
 public:
  explicit apse_kernel(const apse_kernel_info& info);
  apse_kernel(const apse_kernel&) = delete;
  apse_kernel& operator=(const apse_kernel&) = delete;
  ~apse_kernel();

  [[nodiscard]] const std::string& name() const { return name_; }

  /// These throw APSE_ERR_UNSUPPORTED if the kernel has no such code.
  [[nodiscard]] apse_host_entry host_entry() const;
  void* function(apse::impl::gpu::Backend& backend, int gpu) {
    void* const loaded = functions_[static_cast<std::size_t>(gpu)].load(std::memory_order_acquire);
    return loaded != nullptr ? loaded : load(backend, gpu);
  }
  void preload(apse::impl::gpu::Backend& backend);

  /// While one lives, all kernels can be loaded on its back end. It preloads those that ask for it.
  class Loader {
   public:
    Loader(apse::impl::gpu::Backend& backend, int gpu_count);
    Loader(const Loader&) = delete;
    Loader& operator=(const Loader&) = delete;
    ~Loader();
  };

 private:
  void make_room(int gpu_count);
  void preload_if_asked(apse::impl::gpu::Backend& backend);
  void* load(apse::impl::gpu::Backend& backend, int gpu);

  const std::string name_;
  const apse_kernel_info info_;
  std::mutex being_preloaded_;
  std::vector<std::atomic<void*>> functions_;  ///< By GPU, while the runtime runs.
};
