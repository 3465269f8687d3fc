// The linker sends three calls here (--wrap), so that no other object needs compiling again.
#include <apse/launch.h>

#include <string_view>

#include "tests/hip_on_nvidia/entry_points.hpp"

namespace {

/// Its address is the handle of the library that is played.
char hip_library = 0;

}  // namespace

// NOLINTBEGIN(*-reserved-identifier): the linker's names
extern "C" {

void* __real_dlopen(const char* name, int flags);
void* __real_dlsym(void* library, const char* name);
apse_status __real_apse_kernel_create(const apse_kernel_info* info, apse_kernel** out);

void* __wrap_dlopen(const char* name, int flags) {
  const bool is_hip = name != nullptr && std::string_view{name}.starts_with("libamdhip64.so");
  return is_hip ? &hip_library : __real_dlopen(name, flags);
}

void* __wrap_dlsym(void* library, const char* name) {
  return library == &hip_library ? apse::test::hip_entry_point(name) : __real_dlsym(library, name);
}

// nvcc's kernels pass for HIP's. CUDA's runtime takes their handles wherever it takes the address
// of a `__global__` function.
apse_status __wrap_apse_kernel_create(const apse_kernel_info* info, apse_kernel** out) {
  if (info == nullptr || info->size != sizeof *info || info->device_backend != APSE_BACKEND_CUDA) {
    return __real_apse_kernel_create(info, out);
  }
  apse_kernel_info as_hip = *info;
  as_hip.device_backend = APSE_BACKEND_HIP;
  return __real_apse_kernel_create(&as_hip, out);
}
}
// NOLINTEND(*-reserved-identifier)
