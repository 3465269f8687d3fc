#include "runtime/algorithm/sort.hpp"

#include <algorithm>

namespace apse::impl {
namespace {

/// Steps go from `src` to `between`, and then to and fro, so that the last ends in `dst`.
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

}  // namespace

void sort(const AlgorithmContext& context, apse_type key_type, Sense sense, const SortedArray& keys,
          const std::optional<SortedArray>& values) {
  const std::uint32_t key_bytes = bytes_of(key_type);
  const std::uint64_t count = keys.src.range.bytes() / key_bytes;
  const auto value_bytes =
      static_cast<std::uint32_t>(values ? values->src.range.bytes() / count : 0);

  Workspace workspace{context, keys.src};
  const SortRoute of_keys = route_for(workspace, keys, key_bytes);
  const SortRoute of_values = values ? route_for(workspace, *values, key_bytes) : SortRoute{};
  SortStep step{order_of(key_type, sense),    key_bytes, value_bytes, {},
                {of_keys.src, of_values.src}, count};

  const std::uint32_t tile =
      SortStep::kThreads * SortStep::items_per_thread(key_bytes, values.has_value());
  const std::uint64_t tiles = (count + tile - 1) / tile;
  if (workspace.has_kernels()) count_digits(workspace, step, tiles);

  const AlgorithmKernel kernel = values ? AlgorithmKernel::sort_pairs : AlgorithmKernel::sort_keys;
  for (; step.byte < key_bytes; ++step.byte) {
    const auto stop = (key_bytes - step.byte) % 2 == 1 ? &SortRoute::dst : &SortRoute::between;
    step.dst = {of_keys.*stop, of_values.*stop};
    workspace.run({kernel, key_bytes, tiles, SortStep::kThreads}, step);
    step.src = step.dst;
  }
  workspace.deliver();
}

}  // namespace apse::impl
