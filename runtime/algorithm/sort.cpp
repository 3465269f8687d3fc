#include "runtime/algorithm/sort.hpp"

#include <algorithm>

namespace apse::impl {
namespace {

/// Steps go from `src`, and then to and fro between the others, so that the last ends in `dst`.
struct SortRoute {
  Address src = 0;
  Address between = 0;
  Address dst = 0;
};

// There is a step for each byte of a key: one, or an even number.
SortRoute route_for(Workspace& workspace, const SortedArray& array, std::uint32_t steps) {
  const Address src = workspace.input(array.src);
  if (steps > 1) {
    return {src, workspace.scratch(array.src.range.bytes()), workspace.output(array.dst)};
  }
  const bool is_in_place = array.dst.range.begin == src;
  return {src, 0, is_in_place ? workspace.output_aside(array.dst) : workspace.output(array.dst)};
}

std::uint64_t tiles_to_sort(const SortStep& step) {
  const std::uint32_t tile =
      SortStep::kThreads * SortStep::items_per_thread(step.key_bytes, step.value_bytes);
  return (step.count + tile - 1) / tile;
}

/// Counts the keys with each digit for all steps at once.
void count_digits(Workspace& workspace, SortStep& step, std::uint64_t tiles) {
  step.tally = workspace.zeroed_scratch(sizeof(SortStep::Tally) +
                                        tiles * SortStep::kDigits * sizeof(std::uint64_t));
  // A block counts in 32 bits.
  const std::uint64_t blocks =
      std::max(std::min(tiles, workspace.resident_blocks(4)), (step.count >> 31) + 1);
  workspace.run({AlgorithmKernel::count_digits, step.key_bytes, blocks, SortStep::kCountingThreads},
                step);
}

void sort_in_steps(Workspace& workspace, SortStep step, const SortedArray& keys,
                   const std::optional<SortedArray>& values) {
  const SortRoute of_keys = route_for(workspace, keys, step.key_bytes);
  const SortRoute of_values = values ? route_for(workspace, *values, step.key_bytes) : SortRoute{};
  step.src = {of_keys.src, of_values.src};
  const std::uint64_t tiles = tiles_to_sort(step);
  if (workspace.has_kernels()) count_digits(workspace, step, tiles);

  const AlgorithmKernel kernel = !values                 ? AlgorithmKernel::sort_keys
                                 : step.value_bytes == 4 ? AlgorithmKernel::sort_narrow_pairs
                                                         : AlgorithmKernel::sort_wide_pairs;
  for (; step.byte < step.key_bytes; ++step.byte) {
    const auto stop = (step.key_bytes - step.byte) % 2 == 1 ? &SortRoute::dst : &SortRoute::between;
    step.dst = {of_keys.*stop, of_values.*stop};
    workspace.run({kernel, step.key_bytes, tiles, SortStep::kThreads}, step);
    step.src = step.dst;
  }
}

void sort_in_one_launch(Workspace& workspace, SortStep step, const SortedArray& keys,
                        const std::optional<SortedArray>& values) {
  step.src = {workspace.input(keys.src), values ? workspace.input(values->src) : 0};
  step.dst = {workspace.output(keys.dst), values ? workspace.output(values->dst) : 0};
  workspace.run({AlgorithmKernel::short_sort, step.key_bytes, 1, SortStep::kShortThreads}, step);
}

}  // namespace

void sort(const AlgorithmContext& context, apse_type key_type, Sense sense, const SortedArray& keys,
          const std::optional<SortedArray>& values) {
  const std::uint32_t key_bytes = bytes_of(key_type);
  const std::uint64_t count = keys.src.range.bytes() / key_bytes;
  const auto value_bytes =
      static_cast<std::uint32_t>(values ? values->src.range.bytes() / count : 0);
  const SortStep step{order_of(key_type, sense), key_bytes, value_bytes, {}, {}, count};

  Workspace workspace{context, keys.src};
  if (workspace.has_kernels() && count <= SortStep::most_short_keys(key_bytes)) {
    sort_in_one_launch(workspace, step, keys, values);
  } else {
    sort_in_steps(workspace, step, keys, values);
  }
  workspace.deliver();
}

}  // namespace apse::impl
