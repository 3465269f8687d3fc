#include "runtime/launch/kernel.hpp"

#include <mutex>
#include <unordered_set>
#include <utility>

#include "base/failure.hpp"
#include "base/last_error.hpp"
#include "base/loaded_object.hpp"
#include "base/text.hpp"
#include "runtime/launch/kernel_name.hpp"
#include "runtime/stream/graph_cache.hpp"

using namespace apse::impl;  // NOLINT(google-build-using-namespace): the ABI's type is global

namespace {

struct Registry {
  std::mutex mutex;
  std::unordered_set<apse_kernel*> kernels;
  std::unordered_set<apse_kernel*> to_preload;
  gpu::Backend* backend = nullptr;
  int gpu_count = 0;
};

std::atomic<bool> indices_are_checked{false};

// Never destroyed: static objects make and destroy kernels before and after main.
Registry& registry() {
  static auto* const all = new Registry;
  return *all;
}

std::optional<gpu::Signature> signature_in(const apse_kernel_info& info) {
  if (info.parameter_bytes == nullptr) return std::nullopt;
  gpu::Signature sizes;
  for (const std::uint32_t* size = info.parameter_bytes; *size != 0; ++size) {
    if (sizes.size() == APSE_MAX_ARGS) {
      fail(APSE_ERR_LIMIT, "`parameter_bytes` has no 0 after {} sizes", APSE_MAX_ARGS);
    }
    sizes.push_back(*size);
  }
  return sizes;
}

}  // namespace

apse_kernel::apse_kernel(const apse_kernel_info& info)
    : name_{std::make_shared<std::string>(
          readable_kernel_name(info.name != nullptr ? info.name : "(unnamed)"))},
      info_{info},
      for_host_{reinterpret_cast<void*>(info.host_entry), signature_in(info)} {
  if (info.host_entry == nullptr && info.find_device_code == nullptr) {
    fail(APSE_ERR_INVALID, "kernel {} has neither a host entry nor device code", name());
  }
  if (info.find_device_code != nullptr && info.device_backend != APSE_BACKEND_CUDA &&
      info.device_backend != APSE_BACKEND_HIP) {
    fail(APSE_ERR_INVALID, "kernel {} has device code, so its device_backend must be CUDA or HIP",
         name());
  }
  constexpr std::uint32_t kKnownFlags =
      APSE_KERNEL_PRELOAD | APSE_KERNEL_STARTS_EARLY | APSE_KERNEL_FOLLOWS_COPIES;
  if ((info.flags & ~kKnownFlags) != 0) {
    fail(APSE_ERR_INVALID, "kernel {} has unknown flags: {:#x}", name(), info.flags);
  }
  // Queued launches and graphs may outlive both the kernel and its library's last dlclose().
  keep_loaded(info.host_entry);
  keep_loaded(info.find_device_code);
  enrol();
}

apse_kernel::apse_kernel(std::string name, FindInImage find)
    : name_{std::make_shared<std::string>(std::move(name))}, find_in_image_{std::move(find)} {
  enrol();
}

void apse_kernel::enrol() {
  Registry& all = registry();
  std::unique_lock lock{all.mutex};
  gpu::Backend* const backend = all.backend;
  make_room(all.gpu_count);
  all.kernels.insert(this);
  lock.unlock();
  if (backend != nullptr) preload_if_asked(*backend);
}

apse_kernel::~apse_kernel() {
  GraphCache::forget_everywhere();
  {
    const std::lock_guard lock{registry().mutex};
    registry().kernels.erase(this);
    registry().to_preload.erase(this);
  }
  const std::lock_guard wait_for_loader{being_preloaded_};
}

const apse_kernel::Code& apse_kernel::code_for_host(gpu::Backend& backend) {
  if (is_of_an_image() && backend.kind() == APSE_BACKEND_CPU) return code_for(backend, 0);
  if (for_host_.function == nullptr) fail(APSE_ERR_UNSUPPORTED, "it has no code for the CPU");
  return for_host_;
}

void apse_kernel::preload(gpu::Backend& backend) {
  for (int gpu = 0; gpu < std::ssize(by_gpu_); ++gpu) code_for(backend, gpu);
}

void apse_kernel::make_room(int gpu_count) {
  by_gpu_ = std::vector<std::atomic<const Code*>>(static_cast<std::size_t>(gpu_count));
  loaded_.clear();
}

void apse_kernel::preload_if_asked(gpu::Backend& backend) {
  // A kernel that cannot be loaded says so when it is launched, which it may never be.
  if ((info_.flags & APSE_KERNEL_PRELOAD) != 0) ignore_failure([&] { preload(backend); });
}

void* apse_kernel::load_own_code(gpu::Backend& backend, int gpu) {
  void* code = nullptr;
  if (backend.kind() == APSE_BACKEND_CPU) {
    code = code_for_host(backend).function;
  } else if (info_.find_device_code != nullptr && info_.device_backend == backend.kind()) {
    LastError before = std::exchange(last_error(), {});
    code = info_.find_device_code(info_.context);
    const LastError why = std::exchange(last_error(), std::move(before));
    if (code == nullptr && why.status != APSE_OK) throw_error(why);
  }
  if (code == nullptr) {
    fail(APSE_ERR_UNSUPPORTED,
         "it has no code for the {} back end; mark it APSE_KERNEL and compile it with {}, or set "
         "APSE_BACKEND=cpu",
         backend_text(backend.kind()), backend.kind() == APSE_BACKEND_HIP ? "hipcc" : "nvcc");
  }
  return backend.load(gpu, code);
}

const apse_kernel::Code& apse_kernel::load(gpu::Backend& backend, int gpu) {
  Code code{is_of_an_image() ? find_in_image_(gpu) : load_own_code(backend, gpu), {}};
  // On the CPU the signature is only ever a declaration, and the kernel's own is at hand.
  if (is_of_an_image() || backend.kind() != APSE_BACKEND_CPU) {
    code.signature = backend.signature(gpu, code.function);
  }
  if (!code.signature) code.signature = for_host_.signature;
  code.follows_copies = (info_.flags & APSE_KERNEL_FOLLOWS_COPIES) != 0 &&
                        backend.can_start_early(gpu, code.function);
  const std::lock_guard lock{loaded_mutex_};
  const Code& kept = loaded_.emplace_back(std::move(code));
  by_gpu_[static_cast<std::size_t>(gpu)].store(&kept, std::memory_order_release);
  return kept;
}

bool apse_kernel::Loader::checks_indices() {
  return indices_are_checked.load(std::memory_order_relaxed);
}

apse_kernel::Loader::Loader(gpu::Backend& backend, int gpu_count, bool checks_indices) {
  indices_are_checked = checks_indices;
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
