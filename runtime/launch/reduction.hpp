// A reduction argument of a launch.
#pragma once

#include <apse/launch.h>

#include "runtime/algorithm/workspace.hpp"

namespace apse::impl {

/// Owns the slots that the launch's blocks write.
class Reduction {
 public:
  /// `how` is the argument's detail. Throws APSE_ERR_INVALID.
  Reduction(const AlgorithmContext& context, const apse_arg& arg, const apse_reduction& how,
            const apse_shape& shape);

  [[nodiscard]] Block& slots() const { return *slots_; }

  /// Waits for the launch, and folds its results into the caller's variable.
  void fold(const AlgorithmContext& context) const;

 private:
  apse_reduction how_;
  Located variable_;
  Allocator::Buffer slots_;
};

}  // namespace apse::impl
