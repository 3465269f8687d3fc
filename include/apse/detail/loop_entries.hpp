// The entry points of a loop's kernel: one for the CPU, and those for a GPU if this compiler makes
// device code.
//
// Their parameters are the walk, the body, a halt record or null, and outputs. A loop that reduces
// R... has as outputs an `accumulators<R...>*` with a slot for each block, and an `R*` for each
// reducer. If the first is null, a lone block writes the others instead. A walk's
// mailbox replaces them all.
#pragma once

#include <apse/launch.h>
#include <apse/loop.h>

#include <apse/detail/accumulators.hpp>
#include <apse/detail/compiler.hpp>
#include <apse/detail/halt.hpp>
#include <apse/detail/mailbox.hpp>
#include <apse/detail/view_checks.hpp>
#include <apse/detail/view_source.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

// One program may mix files built with and without a GPU compiler; their templates must not merge.
namespace apse::detail {
inline namespace APSE_DETAIL_COMPILER {

/// Every GPU takes 4 KiB of arguments. A larger body reaches its kernel through a pointer.
inline constexpr std::size_t most_body_bytes = 4096 - 512;
template <class Body>
inline constexpr bool is_large = sizeof(Body) > most_body_bytes;

template <class Walk>
concept has_mailbox = requires(Walk walk) {
  walk.mailbox;
};

template <class Walk, class Accumulators, class... R>
APSE_KERNEL void deliver([[maybe_unused]] const Walk& walk, const Accumulators& result,
                         std::uint32_t block, Accumulators* slots, R*... targets) {
  if constexpr (has_mailbox<Walk>) {
    if (walk.mailbox.words != nullptr) return mail<Accumulators>::post(walk.mailbox, block, result);
  }
  if constexpr (sizeof...(R) > 0) {
    if (slots == nullptr) return result.store_at(targets...);
  }
  slots[block] = result;
}

template <class Walk, class Body>
void run_cpu_block(const apse_block& block, const Walk& walk, const Body& body) {
  accumulators<> none;
  walk.run_on_cpu(block, body, none);
}

template <class Walk, class Body, class Accumulators, class... R>
void run_cpu_block(const apse_block& block, const Walk& walk, const Body& body, Accumulators* slots,
                   R*... targets) {
  Accumulators result{};
  walk.run_on_cpu(block, body, result);
  deliver(walk, result, block.index[0], slots, targets...);
}

template <class Walk, class... Outputs>
using cpu_block = void (*)(const apse_block&, const Walk&, const void* body, Outputs*...);

template <class Walk, class... Outputs, std::size_t... kPosition>
[[gnu::noinline]] void run_cpu_kernel(cpu_block<Walk, Outputs...> run_block,
                                      const apse_block& block, const void* body, void* const* args,
                                      std::index_sequence<kPosition...> /*unused*/) {
  const Walk& walk = *static_cast<const Walk*>(args[0]);
  const loop_scope scope{{.ended_id = walk.ended_id}};
  try {
    run_block(block, walk, body, *static_cast<Outputs* const*>(args[3 + kPosition])...);
  } catch (const halted& halt) {
    apse_halt_record* const record = *static_cast<apse_halt_record* const*>(args[2]);
    if (record == nullptr) throw;
    halt.leave_in(*record);
  }
}

template <class Walk, class Body, class... Outputs>
struct cpu_entry {
  static void run(const apse_block* block, void* const* args) {
    run_cpu_kernel(run_block, *block,
                   is_large<Body> ? *static_cast<void* const*>(args[1]) : args[1], args,
                   std::index_sequence_for<Outputs...>{});
  }
  [[gnu::noinline]] static void run_block(const apse_block& block, const Walk& walk,
                                          const void* body, Outputs*... outputs) {
    run_cpu_block(block, walk, *static_cast<const Body*>(body), outputs...);
  }
};

#ifdef APSE_DETAIL_DEVICE_COMPILER
template <class Walk, class Body>
__device__ __forceinline__ void run_gpu_thread(const Walk& walk, const Body& body) {
  accumulators<> none;
  walk.run_on_gpu(body, none);
}

template <class Walk, class Body, class Accumulators, class... R>
__device__ __forceinline__ void run_gpu_thread(const Walk& walk, const Body& body,
                                               Accumulators* slots, R*... targets) {
  Accumulators result{};
  walk.run_on_gpu(body, result);
  merge_in_block(result);
  if (threadIdx.x == 0) deliver(walk, result, Walk::block_index(), slots, targets...);
}

template <class Body>
__device__ __forceinline__ const Body& body_in(const Body& passed) {
  return passed;
}
template <class Body>
__device__ __forceinline__ const Body& body_in(const Body* passed) {
  return *passed;
}

/// Waits if this kernel has started early, and lets the next one get ready while it runs.
__device__ __forceinline__ void follow_the_kernel_before() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  if (gridDim.x > APSE_MAX_BLOCKS_BEHIND_COPY || gridDim.y > APSE_MAX_BLOCKS_BEHIND_COPY) return;
  asm volatile("griddepcontrol.wait;" : : : "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

template <bool kIsSimple>
__device__ __forceinline__ void assume_simple_views() {
#ifdef APSE_DETAIL_CUDA
  const bool is_so = has_simple_views() == kIsSimple;
  __builtin_assume(is_so);
#endif
}

#ifdef APSE_DETAIL_CUDA
inline constexpr int no_launch_bounds = 0;
#else
inline constexpr int no_launch_bounds = APSE_MAX_BLOCK_THREADS;
#endif

/// Its assumptions remove the views' checks. With bounds, the compiler spends fewer registers on
/// the rare paths of global views.
template <class Walk, class Passed, class... Outputs>
__global__ void __launch_bounds__(Walk::may_be_simple ? Walk::most_threads : no_launch_bounds)
    device_loop(const Walk walk, const Passed body, apse_halt_record* record, Outputs*... outputs) {
  const unsigned depth = gridDim.z;
  const unsigned layer = blockIdx.z;
  __builtin_assume(depth == 1);
  __builtin_assume(layer == 0);
  if constexpr (Walk::assumes_simple) assume_simple_views<true>();
  halt_record_of_launch() = record;
  if constexpr (Walk::starts_early) follow_the_kernel_before();
  run_gpu_thread(walk, body_in(body), outputs...);
}

/// The bounds keep the checks' registers from ruling out a block that the other kernel allows.
template <class Walk, class Passed, class... Outputs>
__global__ void __launch_bounds__(Walk::most_threads)
    checked_device_loop(const Walk walk, const Passed body, apse_halt_record* record,
                        Outputs*... outputs) {
  const unsigned depth = gridDim.z;
  __builtin_assume(depth == depth_of_checked_grids);
  if constexpr (Walk::may_halt) assume_simple_views<false>();
  if constexpr (Walk::starts_early) follow_the_kernel_before();
  if (Walk::block_index() >= walk.block_count) return;
  halt_record_of_launch() = record;
  ended_id_of_launch() = walk.ended_id;
  run_gpu_thread(walk, body_in(body), outputs...);
}

/// The `__global__` function for this run of Apse.
template <bool kChecks, class Walk, class Passed, class... Outputs>
void* device_entry() {
  if constexpr (!kChecks) {
    if (apse_checks_indices() == 0)
      return reinterpret_cast<void*>(device_loop<Walk, Passed, Outputs...>);
  }
  return reinterpret_cast<void*>(checked_device_loop<Walk, Passed, Outputs...>);
}

using device_entry_finder = void* (*)();

// To nvcc a closure is a little smaller than to the host compiler, which makes the choice. So a
// body anywhere near the boundary gets both kinds of kernel.
template <bool kChecks, class Walk, class Body, class... Outputs>
device_entry_finder finder_of_device_entry() {
  device_entry_finder finder = nullptr;
  if constexpr (sizeof(Body) > most_body_bytes / 2)
    finder = device_entry<kChecks, Walk, const Body*, Outputs...>;
  if constexpr (!is_large<Body>) finder = device_entry<kChecks, Walk, Body, Outputs...>;
  return finder;
}
#endif

}  // namespace APSE_DETAIL_COMPILER
}  // namespace apse::detail
