// Preloaded, this lets the plugin run a program on the CPU back end, which it takes for CUDA.
//
// GCC compiles each region for the host too, and that copy takes the same table of addresses as the
// kernel. So it stands in for the kernel, on Apse's device memory and in its streams' order. It
// refers to the host's global variables, which are given the device's values while it runs.
#include <apse/apse.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <list>
#include <map>
#include <mutex>
#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "compilers/gomp/libgomp.hpp"

#define APSE_NEXT(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

namespace {

using apse::gomp::EmbeddedImage;
using HostCopy = void (*)(void* addresses);

/// The host's side of an image, in the same order.
struct HostTable {
  struct Variable {
    std::byte* address;
    std::uint64_t bytes : 63;
    std::uint64_t is_link : 1;  ///< The device then has a pointer to wherever it is mapped.
  };
  const HostCopy *regions, *regions_end;
  const Variable *variables, *variables_end;
};

struct Program {
  const EmbeddedImage* embedded;
  const HostTable* host;
  std::vector<std::vector<std::byte>> initial_values{};
};

struct LoadedImage {
  const Program* program;
  std::vector<std::vector<std::byte>> values;
  int device_number = -1;
  std::vector<apse_ptr> registered{};
  std::vector<apse_kernel*> kernels{};
};

struct Region {
  LoadedImage* image;
  HostCopy code;
};

struct Known {
  std::list<Program> programs;
  std::mutex mutex;
  std::map<apse_kernel*, Region> regions;
  std::mutex borrowing;
};

/// Used before main() and after it.
Known& known() {
  static auto* const all = new Known;
  return *all;
}

thread_local const LoadedImage* running_in = nullptr;

LoadedImage& loaded(apse_image* image) { return *reinterpret_cast<LoadedImage*>(image); }

/// While it lives, a variable of the host has the device's value. A region may also reach the
/// device's through its table, so that is written only if the host's has changed.
class Borrowed {
 public:
  Borrowed(std::span<std::byte> host, std::byte* device)
      : host_{host},
        device_{device},
        own_{host.begin(), host.end()},
        lent_{device, device + host.size()} {
    give_host(lent_);
  }
  Borrowed(const Borrowed&) = delete;
  Borrowed& operator=(const Borrowed&) = delete;
  ~Borrowed() {
    if (!std::ranges::equal(host_, lent_)) std::ranges::copy(host_, device_);
    give_host(own_);
  }

 private:
  /// A constant cannot be written.
  void give_host(const std::vector<std::byte>& value) {
    if (!std::ranges::equal(host_, value)) std::ranges::copy(value, host_.begin());
  }

  std::span<std::byte> host_;
  std::byte* device_;
  std::vector<std::byte> own_, lent_;
};

void run_region(const apse_block* block, void* const* args) {
  if (block->index[0] != 0) return;
  const auto [image, code] = *static_cast<const Region*>(args[0]);
  std::unique_lock lock{known().borrowing, std::defer_lock};
  if (!image->values.empty()) lock.lock();
  std::list<Borrowed> borrowed;
  for (std::size_t i = 0; i < image->values.size(); ++i) {
    const HostTable::Variable& host = image->program->host->variables[i];
    std::byte* device = image->values[i].data();
    if (host.is_link != 0) device = *reinterpret_cast<std::byte**>(device);
    if (device != nullptr) borrowed.emplace_back(std::span{host.address, host.bytes}, device);
  }
  running_in = image;
  code(*static_cast<void**>(args[1]));
  running_in = nullptr;
}

}  // namespace

extern "C" {

void GOMP_offload_register_ver(unsigned version, const HostTable* host, int type,
                               const EmbeddedImage* embedded) {
  Program& program = known().programs.emplace_back(Program{embedded, host});
  for (const HostTable::Variable& each : std::span{host->variables, host->variables_end}) {
    if (each.is_link != 0) {
      program.initial_values.emplace_back(sizeof(void*));
    } else {
      program.initial_values.emplace_back(each.address, each.address + each.bytes);
    }
  }
  APSE_NEXT(GOMP_offload_register_ver)(version, host, type, embedded);
}

// A region's threads are in it too.
void GOMP_parallel(HostCopy body, void* data, unsigned threads, unsigned flags) {
  struct Team {
    HostCopy body;
    void* data;
    const LoadedImage* image;
  } team{body, data, running_in};
  const HostCopy member = [](void* context) {
    const Team& own = *static_cast<Team*>(context);
    running_in = own.image;
    own.body(own.data);
  };
  APSE_NEXT(GOMP_parallel)(member, &team, threads, flags);
}

int omp_is_initial_device() { return running_in == nullptr ? 1 : 0; }
int omp_is_initial_device_() { return omp_is_initial_device(); }
int omp_get_device_num() {
  return running_in != nullptr ? running_in->device_number : APSE_NEXT(omp_get_device_num)();
}

// On the CPU back end an exception is a fault. The name differs since abort() is noexcept.
[[noreturn]] void trap() asm("abort");
void trap() {
  if (running_in != nullptr) throw std::runtime_error{"it trapped"};
  std::raise(SIGABRT);
  std::_Exit(EXIT_FAILURE);
}

}  // extern "C"

apse_backend apse_active_backend() { return APSE_BACKEND_CUDA; }

apse_status apse_use_stream(apse_place gpu, void* stream) {
  const bool is_cudas_default = reinterpret_cast<std::uintptr_t>(stream) == 1;
  return is_cudas_default ? apse_get_stream(gpu, &stream) : APSE_NEXT(apse_use_stream)(gpu, stream);
}

apse_status apse_image_link(const char* /*name*/, const apse_image_part* parts, size_t /*count*/,
                            apse_place /*gpu*/, apse_image** out) {
  const std::string_view first{static_cast<const char*>(parts->data), parts->bytes};
  const Program& program = *std::ranges::find(known().programs, first, [](const Program& each) {
    return std::string_view{each.embedded->modules->ptx, each.embedded->modules->bytes};
  });
  *out = reinterpret_cast<apse_image*>(new LoadedImage{&program, program.initial_values});
  return APSE_OK;
}

apse_status apse_image_unload(apse_image* image) {
  const apse_status status = apse_fence();
  for (const apse_ptr variable : loaded(image).registered) apse_unregister(variable);
  for (apse_kernel* const kernel : loaded(image).kernels) apse_kernel_destroy(kernel);
  delete &loaded(image);
  return status;
}

apse_status apse_image_find_kernel(apse_image* image, const char* name, apse_kernel** out) {
  const Program& program = *loaded(image).program;
  const std::span kernels{program.embedded->kernels, program.embedded->kernel_count};
  const auto index =
      std::ranges::find(kernels, std::string_view{name}, &EmbeddedImage::Kernel::name) -
      kernels.begin();
  apse_kernel_info info = APSE_KERNEL_INFO_INIT;
  info.name = name;
  info.host_entry = run_region;
  const apse_status status = apse_kernel_create(&info, out);
  loaded(image).kernels.push_back(*out);
  const std::lock_guard lock{known().mutex};
  known().regions[*out] = {&loaded(image), program.host->regions[index]};
  return status;
}

apse_status apse_image_find_variable(apse_image* image, const char* name, apse_place gpu,
                                     apse_ptr* out, size_t* bytes) {
  LoadedImage& own = loaded(image);
  const std::span names{own.program->embedded->variables, own.values.size()};
  std::span<std::byte> variable;
  if (const auto found = std::ranges::find(names, std::string_view{name}); found != names.end())
    variable = own.values[static_cast<std::size_t>(found - names.begin())];
  if (std::string_view{name} == "__gomp_device_num")
    variable = std::as_writable_bytes(std::span{&own.device_number, 1});
  *out =
      own.registered.emplace_back(apse_ptr{gpu, reinterpret_cast<std::uintptr_t>(variable.data())});
  *bytes = variable.size();
  return apse_register(*out, *bytes);
}

apse_status apse_launch(apse_kernel* kernel, const apse_shape* shape, const apse_arg* args,
                        size_t /*count*/) {
  std::unique_lock lock{known().mutex};
  const Region region = known().regions.at(kernel);
  lock.unlock();
  const std::array own{apse_arg{&region, sizeof region, 0, APSE_ARG_VALUE, nullptr}, args[0]};
  return APSE_NEXT(apse_launch)(kernel, shape, own.data(), own.size());
}
