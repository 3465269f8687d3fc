// A module of the CPU back end.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "gpu/file_descriptor.hpp"

namespace apse::impl::gpu::cpu {

/// A shared object that is loaded from memory. Each has its own globals.
class SharedObject {
 public:
  explicit SharedObject(std::span<const std::byte> image);
  SharedObject(const SharedObject&) = delete;
  SharedObject& operator=(const SharedObject&) = delete;
  ~SharedObject();

  /// Null unless the object itself defines `name`.
  [[nodiscard]] void* find(const std::string& name) const;

 private:
  FileDescriptor file_;
  std::string path_;
  void* handle_ = nullptr;
};

}  // namespace apse::impl::gpu::cpu
