// What a launch must satisfy. The limits of the GPUs hold on the CPU too, so that what is tested
// there runs anywhere. Each check throws APSE_ERR_INVALID or APSE_ERR_LIMIT.
#pragma once

#include <apse/launch.h>

#include <cstdint>
#include <span>

#include "gpu/backend.hpp"

namespace apse::impl {

/// The kinds among a launch's arguments.
class ArgumentKinds {
 public:
  void add(std::uint32_t kind) { bits_ |= 1U << kind; }

  [[nodiscard]] bool has(std::uint32_t kind) const { return (bits_ >> kind & 1U) != 0; }
  /// Whether a back end can take them as they are.
  [[nodiscard]] bool are_plain() const {
    return (bits_ & ~(1U << APSE_ARG_VALUE | 1U << APSE_ARG_OBJECT)) == 0;
  }

 private:
  std::uint32_t bits_ = 0;
};

void check_shape(const apse_shape& shape);
ArgumentKinds check_arguments(std::span<const apse_arg> args);
/// Returns those of `args` that the kernel has parameters for.
std::span<const apse_arg> check_signature(const gpu::Signature& signature,
                                          std::span<const apse_arg> args);

}  // namespace apse::impl
