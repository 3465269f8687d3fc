#include "gpu/driver_version.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstddef>
#include <string>
#include <string_view>

namespace apse::impl::gpu {
namespace {

/// Asks the library that the back end has loaded, under whichever version and path that was.
int ask_loaded_driver(std::string_view file_name, const char* entry_point) {
  struct Search {
    std::string_view file_name;
    std::string path;
  } search{file_name, {}};
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t /*size*/, void* context) {
        auto& wanted = *static_cast<Search*>(context);
        const std::string_view path = library->dlpi_name;
        if (!path.substr(path.rfind('/') + 1).starts_with(wanted.file_name)) return 0;
        wanted.path = path;
        return 1;
      },
      &search);
  if (search.path.empty()) return 0;
  void* const library = dlopen(search.path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return 0;
  int version = 0;
  const auto ask = reinterpret_cast<int (*)(int*)>(dlsym(library, entry_point));
  if (ask == nullptr || ask(&version) != 0) version = 0;
  dlclose(library);
  return version;
}

}  // namespace

int driver_version(apse_backend started) {
  if (started == APSE_BACKEND_CUDA) return ask_loaded_driver("libcuda.so", "cuDriverGetVersion");
  if (started == APSE_BACKEND_HIP)
    return ask_loaded_driver("libamdhip64.so", "hipDriverGetVersion");
  return 0;
}

}  // namespace apse::impl::gpu
