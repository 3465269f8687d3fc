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
  const std::lock_guard lock{all.mutex};
  if (all.backend != nullptr) attach(*all.backend, all.gpu_count);
  all.kernels.insert(this);
}

apse_kernel::~apse_kernel() {
  const std::lock_guard lock{registry().mutex};
  registry().kernels.erase(this);
}

apse_host_entry apse_kernel::host_entry() const {
  if (info_.host_entry == nullptr) fail(APSE_ERR_UNSUPPORTED, "it has no code for the CPU");
  return info_.host_entry;
}

void apse_kernel::preload(gpu::Backend& backend) {
  for (int gpu = 0; gpu < std::ssize(functions_); ++gpu) function(backend, gpu);
}

void apse_kernel::attach(gpu::Backend& backend, int gpu_count) {
  functions_ = std::vector<std::atomic<void*>>(static_cast<std::size_t>(gpu_count));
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
  const std::lock_guard lock{all.mutex};
  for (apse_kernel* const kernel : all.kernels) kernel->attach(backend, gpu_count);
  all.backend = &backend;
  all.gpu_count = gpu_count;
}

apse_kernel::Loader::~Loader() {
  const std::lock_guard lock{registry().mutex};
  registry().backend = nullptr;
}
