#include "runtime/algorithm/reduce.hpp"

#include <algorithm>
#include <cstring>

#include "base/failure.hpp"

namespace apse::impl {
namespace {

/// One round of loads by every thread.
constexpr std::uint64_t kLeastBytesPerBlock = 64 * std::uint64_t{ReduceStep::kThreads};

/// Its outputs are yet to be set.
ReduceStep reduction_of(apse_op op, apse_type type, const Located& src, bool wants_index) {
  const Operator checked = operator_for(op, type);
  if (wants_index && op != APSE_OP_MIN && op != APSE_OP_MAX) {
    fail(APSE_ERR_INVALID, "only APSE_OP_MIN and APSE_OP_MAX have an `index`");
  }
  return {checked, src.range.begin, src.range.bytes() / checked.element_bytes, false, 0, 0};
}

std::uint64_t blocks_to_reduce(const Workspace& workspace, const Located& src) {
  return std::clamp<std::uint64_t>(src.range.bytes() / kLeastBytesPerBlock, 1,
                                   workspace.resident_blocks(ReduceStep::kBlocksPerUnit));
}

void run_reduction(Workspace& workspace, const ReduceStep& step, std::uint64_t blocks) {
  workspace.run({AlgorithmKernel::reduce, step.op.element_bytes, blocks, ReduceStep::kThreads},
                step);
}

void aim_at_partials(ReduceStep& step, Address partials, bool wants_index) {
  step.value = partials;
  step.position = wants_index ? partials + offsetof(Partial, position) : 0;
}

/// Runs `step` as far as one Partial for each block, and returns the step that combines those.
ReduceStep reduce_to_partials(Workspace& workspace, const ReduceStep& step, std::uint64_t blocks,
                              Address partials) {
  ReduceStep first = step;
  aim_at_partials(first, partials, step.position != 0);
  run_reduction(workspace, first, blocks);
  return {step.op, partials, blocks, true, step.value, step.position};
}

}  // namespace

void combine_arrays(const Operator& op, Address into, Address from, std::size_t bytes) {
  with_word(op.element_bytes, [&]<class Word>(Word /*unused*/) {
    with_operator<Word>(op, [&](auto combine) {
      Word* const left = array_at<Word>(into);
      const Word* const right = array_at<Word>(from);
      for (std::size_t i = 0; i < bytes / sizeof(Word); ++i) {
        left[i] = combine.lower(combine(combine.lift(left[i], i), combine.lift(right[i], i)));
      }
    });
  });
}

void reduce_now(Workers& workers, apse_op op, apse_type type, const void* elements,
                std::size_t count, void* value) {
  const Operator checked = operator_for(op, type);
  std::uint64_t result = 0;
  run_on_host(workers,
              ReduceStep{checked, address_of(elements), count, false, address_of(&result), 0});
  std::memcpy(value, &result, checked.element_bytes);
}

// The blocks write straight to the host, which combines their results. So there is one launch, no
// copy, and no counter for the blocks to share.
void reduce(const AlgorithmContext& context, apse_op op, apse_type type, const Located& src,
            void* value, std::int64_t* index) {
  Partial result{};
  ReduceStep step = reduction_of(op, type, src, index != nullptr);
  aim_at_partials(step, address_of(&result), index != nullptr);

  if (step.count == 0) {
    run_on_host(context.workers, step);
  } else {
    Workspace workspace{context, src};
    context.copier.follow_uses(src, conflicting_with(Access::read));
    step.src = workspace.input(src);
    const std::uint64_t blocks = blocks_to_reduce(workspace, src);
    const Address partials = workspace.host_scratch(blocks * sizeof(Partial));
    step = reduce_to_partials(workspace, step, blocks, partials);
    context.timeline.synchronize();
    run_on_host(context.workers, step);
  }

  std::memcpy(value, &result.element, step.op.element_bytes);
  if (index != nullptr) *index = static_cast<std::int64_t>(result.position);
}

void reduce_to(const AlgorithmContext& context, apse_op op, apse_type type, const Located& src,
               const Located& value, const std::optional<Located>& index) {
  ReduceStep step = reduction_of(op, type, src, index.has_value());
  Workspace workspace{context, src};
  step.src = workspace.input(src);
  step.value = workspace.result(value);
  if (index) step.position = workspace.result(*index);
  if (const std::uint64_t blocks = blocks_to_reduce(workspace, src); blocks > 1) {
    step = reduce_to_partials(workspace, step, blocks, workspace.scratch(blocks * sizeof(Partial)));
  }
  run_reduction(workspace, step, 1);
  workspace.deliver();
}

}  // namespace apse::impl
