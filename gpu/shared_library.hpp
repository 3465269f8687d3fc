// A vendor's driver, loaded at run time so that one library starts on machines without it.
#pragma once

#include <dlfcn.h>

#include <string>

#include "base/failure.hpp"

namespace apse::impl::gpu {

/// Never unloaded: drivers keep threads and exit handlers of their own.
class SharedLibrary {
 public:
  /// Throws APSE_ERR_UNSUPPORTED if the library is missing.
  explicit SharedLibrary(const char* name) : name_{name}, handle_{dlopen(name, RTLD_NOW)} {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps this message per thread
    if (handle_ == nullptr) fail(APSE_ERR_UNSUPPORTED, "no driver ({})", dlerror());
  }

  /// Throws APSE_ERR_UNSUPPORTED if the symbol is missing.
  template <class Function>
  Function find(const char* symbol) const {
    void* const address = dlsym(handle_, symbol);
    if (address == nullptr) fail(APSE_ERR_UNSUPPORTED, "{} is too old: it lacks {}", name_, symbol);
    return reinterpret_cast<Function>(address);
  }

 private:
  std::string name_;
  void* handle_;
};

}  // namespace apse::impl::gpu
