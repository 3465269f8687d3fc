// One block of a reduction.
#pragma once

#include "runtime/algorithm/device/sweep.hpp"

namespace apse::impl::device {

template <class Word>
__device__ void reduce_block(const ReduceStep& step) {
  step.with_operator<Word>([&](auto combine) {
    auto value = identity_of<Word>(step.op, combine);
    if (step.src_is_partials) {
#pragma unroll 1
      for (std::uint64_t i = threadIdx.x; i < step.count; i += ReduceStep::kThreads) {
        value = combine(value, step.partial<Word>(combine, i));
      }
    } else {
      sweep<Word>(step.src, step.count, [&](Word element, std::uint64_t position) {
        value = combine(value, combine.lift(element, position));
      });
    }
    value = block_reduce<ReduceStep::kThreads>(value, combine);
    if (threadIdx.x == 0) step.write<Word>(combine, value, blockIdx.x);
  });
}

}  // namespace apse::impl::device
