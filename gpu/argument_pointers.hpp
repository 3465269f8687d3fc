#pragma once

#include <apse/launch.h>

#include <array>
#include <cstddef>
#include <span>

namespace apse::impl::gpu {

/// The array of pointers that drivers and host entry points take, built without the heap.
class ArgumentPointers {
 public:
  /// There are at most APSE_MAX_ARGS.
  // NOLINTNEXTLINE(*-member-init): clearing 8 KiB would cost more than the rest of a launch
  explicit ArgumentPointers(std::span<const apse_arg> args) {
    for (std::size_t i = 0; i < args.size(); ++i) pointers_[i] = const_cast<void*>(args[i].data);
  }

  [[nodiscard]] void** data() { return pointers_.data(); }

 private:
  std::array<void*, APSE_MAX_ARGS> pointers_;
};

/// An argument's alignment, with the default filled in.
inline std::size_t alignment_of(const apse_arg& arg) {
  return arg.alignment == 0 ? alignof(std::max_align_t) : arg.alignment;
}

}  // namespace apse::impl::gpu
