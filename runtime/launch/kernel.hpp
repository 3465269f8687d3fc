// Kernels, which exist apart from any one run of the runtime.
#pragma once

#include <apse/launch.h>

#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "gpu/backend.hpp"

/// Thread-safe.
struct apse_kernel {
 public:
  /// What a launch at one place runs.
  struct Code {
    void* function = nullptr;
    std::optional<apse::impl::gpu::Signature> signature;
    bool follows_copies = false;  ///< See APSE_KERNEL_FOLLOWS_COPIES.
  };
  /// Loads an image's kernel on a GPU.
  using FindInImage = std::function<void*(int gpu)>;

  explicit apse_kernel(const apse_kernel_info& info);
  apse_kernel(std::string name, FindInImage find);
  ~apse_kernel();

  [[nodiscard]] const std::string& name() const { return *name_; }
  /// Tells this kernel from all others, even once it is gone.
  [[nodiscard]] const std::shared_ptr<const std::string>& lasting_name() const { return name_; }
  [[nodiscard]] bool starts_early() const { return (info_.flags & APSE_KERNEL_STARTS_EARLY) != 0; }
  [[nodiscard]] bool is_of_an_image() const { return find_in_image_ != nullptr; }

  /// These throw APSE_ERR_UNSUPPORTED if the kernel has no such code.
  const Code& code_for_host(apse::impl::gpu::Backend& backend);
  const Code& code_for(apse::impl::gpu::Backend& backend, int gpu) {
    const Code* const code = by_gpu_[static_cast<std::size_t>(gpu)].load(std::memory_order_acquire);
    return code != nullptr ? *code : load(backend, gpu);
  }
  void preload(apse::impl::gpu::Backend& backend);

  /// While one lives, all kernels can be loaded on its back end. It preloads those that ask for it.
  class Loader {
   public:
    Loader(apse::impl::gpu::Backend& backend, int gpu_count, bool checks_indices);
    Loader(const Loader&) = delete;
    Loader& operator=(const Loader&) = delete;
    ~Loader();

    /// What the latest was told. Kernels may choose their code by it as they are loaded.
    static bool checks_indices();
  };

 private:
  void enrol();
  void make_room(int gpu_count);
  void preload_if_asked(apse::impl::gpu::Backend& backend);
  void* load_own_code(apse::impl::gpu::Backend& backend, int gpu);
  const Code& load(apse::impl::gpu::Backend& backend, int gpu);

  const std::shared_ptr<const std::string> name_;
  const apse_kernel_info info_{};
  const FindInImage find_in_image_;
  Code for_host_;
  std::mutex being_preloaded_;
  // While the runtime runs.
  std::vector<std::atomic<const Code*>> by_gpu_;
  std::mutex loaded_mutex_;
  std::list<Code> loaded_;
};
