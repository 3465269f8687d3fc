// The arguments of a launch that reach the kernel as pointers to copies.
#pragma once

#include <apse/launch.h>

#include <cstddef>
#include <span>
#include <vector>

#include "base/units.hpp"
#include "runtime/memory/block.hpp"

namespace apse::impl {

/// Packs them side by side, so that any number travel in one copy. Its storage is kept from launch
/// to launch, so a warm one never allocates.
class OffloadedArguments {
 public:
  /// `args` have been checked. Returns what the packed bytes need of the memory they are sent to.
  Request pack(std::span<const apse_arg> args);

  /// Aligned as pack() asked.
  [[nodiscard]] Range packed() const { return packed_; }

  /// `args` again, each offloaded one now a pointer into a copy of packed() at `base`.
  std::span<const apse_arg> pointing_into(Address base, std::span<const apse_arg> args);

 private:
  std::vector<std::byte> storage_;
  Range packed_;
  std::vector<Address> pointers_;  ///< By argument; offsets until the base is known.
  std::vector<apse_arg> by_value_;
};

}  // namespace apse::impl
