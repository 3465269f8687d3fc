#include "runtime/launch/kernel.hpp"

#include <mutex>
#include <unordered_set>

#include "base/failure.hpp"
#include "base/text.hpp"

using namespace apse::impl;  // NOLINT(google-build-using-namespace): the ABI's type is global

namespace {

struct Registry {
  std::mutex mutex;
  std::unordered_set<apse_kernel*> kernels;
  std::unordered_set<apse_kernel*> to_preload;
  gpu::Backend* backend = nullptr;
  int gpu_count = 0;
};

// Never destroyed: static objects make and destroy kernels before and after main.
Registry& registry() {
  static auto* const all = new Registry;
  return *all;
}

}  // namespace

apse_kernel::apse_kernel(const apse_kernel_info& info)
    : name_{info.name != nullptr ? info.name : "(unnamed)"}, info_{info} {
  if (info.host_entry == nullptr && info.find_device_code == nullptr) {
    fail(APSE_ERR_INVALID, "kernel {} has neither a host entry nor device code", name_);
  }
  if (info.find_device_code != nullptr && info.device_backend != APSE_BACKEND_CUDA &&
      info.device_backend != APSE_BACKEND_HIP) {
    fail(APSE_ERR_INVALID, "kernel {} has device code, so its device_backend must be CUDA or HIP",
         name_);
  }
  if ((info.flags & ~std::uint32_t{APSE_KERNEL_PRELOAD}) != 0) {
    fail(APSE_ERR_INVALID, "kernel {} has unknown flags: {:#x}", name_, info.flags);
  }
  Registry& all = registry();
  std::unique_lock lock{all.mutex};
  gpu::Backend* const backend = all.backend;
  make_room(all.gpu_count);
  all.kernels.insert(this);
  lock.unlock();
  if (backend != nullptr) preload_if_asked(*backend);
}

apse_kernel::~apse_kernel() {
  {
    const std::lock_guard lock{registry().mutex};
    registry().kernels.erase(this);
    registry().to_preload.erase(this);
  }
  const std::lock_guard wait_for_loader{being_preloaded_};
}

apse_host_entry apse_kernel::host_entry() const {
  if (info_.host_entry == nullptr) fail(APSE_ERR_UNSUPPORTED, "it has no code for the CPU");
  return info_.host_entry;
}

void apse_kernel::preload(gpu::Backend& backend) {
  for (int gpu = 0; gpu < std::ssize(functions_); ++gpu) function(backend, gpu);
}

void apse_kernel::make_room(int gpu_count) {
  functions_ = std::vector<std::atomic<void*>>(static_cast<std::size_t>(gpu_count));
}

void apse_kernel::preload_if_asked(gpu::Backend& backend) {
  // A kernel that cannot be loaded says so when it is launched, which it may never be.
  if ((info_.flags & APSE_KERNEL_PRELOAD) != 0) ignore_failure([&] { preload(backend); });
}

void* apse_kernel::load(gpu::Backend& backend, int gpu) {
  void* code = nullptr;
  if (backend.kind() == APSE_BACKEND_CPU) {
    code = reinterpret_cast<void*>(host_entry());
  } else if (info_.find_device_code != nullptr && info_.device_backend == backend.kind()) {
    code = info_.find_device_code(info_.context);
  }
  if (code == nullptr) {
    fail(APSE_ERR_UNSUPPORTED,
         "it has no code for the {} back end; mark it APSE_KERNEL and compile it with {}, or set "
         "APSE_BACKEND=cpu",
         backend_text(backend.kind()), backend.kind() == APSE_BACKEND_HIP ? "hipcc" : "nvcc");
  }
  void* const loaded = backend.load(gpu, code);
  functions_[static_cast<std::size_t>(gpu)].store(loaded, std::memory_order_release);
  return loaded;
}

apse_kernel::Loader::Loader(gpu::Backend& backend, int gpu_count) {
  Registry& all = registry();
  std::unique_lock lock{all.mutex};
  for (apse_kernel* const kernel : all.kernels) kernel->make_room(gpu_count);
  all.to_preload = all.kernels;
  all.backend = &backend;
  all.gpu_count = gpu_count;
  // Loading calls the user's code and the dynamic linker, either of which may be making a kernel.
  while (!all.to_preload.empty()) {
    apse_kernel& kernel = *all.to_preload.extract(all.to_preload.begin()).value();
    std::unique_lock keep_alive{kernel.being_preloaded_};
    lock.unlock();
    kernel.preload_if_asked(backend);
    keep_alive.unlock();
    lock.lock();
  }
}

apse_kernel::Loader::~Loader() {
  const std::lock_guard lock{registry().mutex};
  registry().backend = nullptr;
}
