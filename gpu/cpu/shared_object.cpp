#include "gpu/cpu/shared_object.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <string_view>

#include "base/failure.hpp"
#include "gpu/cpu/memory_file.hpp"
#include "gpu/image.hpp"

namespace apse::impl::gpu::cpu {
namespace {

FileDescriptor file_holding(std::string_view contents) {
  FileDescriptor file = create_memory_file("apse-module", 0);
  for (std::string_view rest = contents; !rest.empty();) {
    const ssize_t written = write(file.number(), rest.data(), rest.size());
    if (written < 0) fail_on_file("write", contents.size());
    rest.remove_prefix(static_cast<std::size_t>(written));
  }
  return file;
}

}  // namespace

SharedObject::SharedObject(std::span<const std::byte> image)
    : file_{file_holding(checked_image(image))},
      path_{fmt::format("/proc/self/fd/{}", file_.number())},
      handle_{dlopen(path_.c_str(), RTLD_NOW | RTLD_LOCAL)} {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps this message per thread
  if (handle_ == nullptr) fail(APSE_ERR_INVALID, "the image cannot be loaded: {}", dlerror());
}

SharedObject::~SharedObject() {
  dlclose(handle_);
  // The loader knows objects by path, so one that refuses to go must keep its file's number.
  if (void* const kept = dlopen(path_.c_str(), RTLD_NOW | RTLD_NOLOAD)) {
    dlclose(kept);
    file_.release();
  }
}

void* SharedObject::find(const std::string& name) const {
  // dlsym also searches the libraries that the object needs.
  void* const address = dlsym(handle_, name.c_str());
  Dl_info home{};
  const bool is_own = address != nullptr && dladdr(address, &home) != 0 && home.dli_fname == path_;
  return is_own ? address : nullptr;
}

}  // namespace apse::impl::gpu::cpu
