// All element steps, in the order of their kernels.
#pragma once

#include "runtime/algorithm/element_steps.hpp"
#include "runtime/algorithm/serve_step.hpp"

// clang-format off
#define APSE_ELEMENT_STEPS(X)                                                         \
  X(CheckStep) X(SequenceStep) X(LocateStep) X(SampleStep) X(SplitStep) X(BoundsStep) \
  X(MarkStep) X(CompactStep) X(GapStep) X(WidenStep) X(GatherStep) X(ScatterStep) X(ServeStep)
// clang-format on
