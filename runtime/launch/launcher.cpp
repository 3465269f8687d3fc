#include "runtime/launch/launcher.hpp"

#include <algorithm>
#include <bit>

#include "base/failure.hpp"
#include "base/text.hpp"
#include "gpu/argument_pointers.hpp"
#include "gpu/cpu/host_launch.hpp"

namespace apse::impl {
namespace {

constexpr std::uint32_t kLoopBlockThreads = 256;
/// HIP wants fewer than 2^32 threads along an axis.
constexpr std::uint32_t kMostLoopBlocks = 1U << 23;

// The limits of the GPUs hold on the CPU too, so that what is tested there runs anywhere.
void check_shape(const apse_shape& shape) {
  const auto& [grid, block, shared_bytes] = shape;
  const bool small = std::max({block[0], block[1], block[2]}) <= APSE_MAX_BLOCK_THREADS;
  const std::uint32_t threads = small ? block[0] * block[1] * block[2] : 0;
  if (threads == 0 || threads > APSE_MAX_BLOCK_THREADS) {
    fail(APSE_ERR_INVALID, "a block of {} x {} x {} threads is illegal: it must have 1 to {}",
         block[0], block[1], block[2], APSE_MAX_BLOCK_THREADS);
  }
  if (grid[0] > 0x7fff'ffff || grid[1] > 0xffff || grid[2] > 0xffff) {
    fail(APSE_ERR_INVALID,
         "a grid of {} x {} x {} blocks passes the limit of 2^31-1 x 65535 x 65535", grid[0],
         grid[1], grid[2]);
  }
}

bool is_offloaded(const apse_arg& arg) { return arg.kind == APSE_ARG_OFFLOAD; }

void check_arguments(std::span<const apse_arg> args) {
  if (args.size() > APSE_MAX_ARGS) {
    fail(APSE_ERR_LIMIT, "{} arguments pass the limit of {}", args.size(), APSE_MAX_ARGS);
  }
  std::size_t total = 0;
  for (std::size_t i = 0; i < args.size(); ++i) {
    const apse_arg& arg = args[i];
    const std::size_t alignment = gpu::alignment_of(arg);
    if (arg.data == nullptr) fail(APSE_ERR_INVALID, "argument {} is null", i);
    if (!std::has_single_bit(alignment) || alignment > APSE_MAX_ALIGNMENT) {
      fail(APSE_ERR_INVALID, "argument {} has an alignment of {}, not a power of two up to {}", i,
           alignment, APSE_MAX_ALIGNMENT);
    }
    if (arg.kind > APSE_ARG_OFFLOAD || (arg.kind == APSE_ARG_OBJECT && arg.detail == nullptr)) {
      fail(APSE_ERR_INVALID, "argument {} is of an unknown kind, {}, or lacks its detail", i,
           arg.kind);
    }
    if (arg.bytes >= kAddressLimit / APSE_MAX_ARGS) {
      fail(APSE_ERR_INVALID, "argument {} overflows: {} bytes", i, arg.bytes);
    }
    total = is_offloaded(arg) ? round_up(total, sizeof(void*)) + sizeof(void*)
                              : round_up(total, alignment) + arg.bytes;
    if (total > APSE_MAX_VALUE_BYTES) {
      fail(APSE_ERR_LIMIT,
           "with argument {}, of {} bytes, the arguments pass the limit of {} bytes", i, arg.bytes,
           APSE_MAX_VALUE_BYTES);
    }
  }
}

}  // namespace

void Launcher::launch(apse_kernel& kernel, const apse_shape& shape,
                      std::span<const apse_arg> args) {
  try {
    check_shape(shape);
    check_arguments(args);
    if (shape.grid[0] == 0 || shape.grid[1] == 0 || shape.grid[2] == 0) return;
    const int gpu = timeline_.here();
    if (gpu == APSE_HOST) return run_on_host(kernel.host_entry(), shape, args);
    queue(gpu, {kernel.function(backend_, gpu), shape, args});
  } catch (const Failure& failure) {
    fail(failure.status(), "kernel {} on {}: {}", kernel.name(), sublocale_text(timeline_.here()),
         failure.what());
  }
}

void Launcher::preload(apse_kernel& kernel) {
  try {
    kernel.preload(backend_);
  } catch (const Failure& failure) {
    fail(failure.status(), "kernel {}: {}", kernel.name(), failure.what());
  }
}

void Launcher::run_on_host(apse_host_entry entry, const apse_shape& shape,
                           std::span<const apse_arg> args) {
  timeline_.wait_for_line();
  OffloadedArguments offloaded;  // Not the member: the kernel may launch too.
  if (std::ranges::any_of(args, is_offloaded)) {
    offloaded.pack(args);
    args = offloaded.pointing_into(offloaded.packed().begin, args);
  }
  // A helper thread is a task of its own, which no later wait of this one would reach.
  const auto join_helper = [this] {
    Timeline* const helper = find_timeline_();
    if (helper != nullptr && helper != &timeline_) helper->fence();
  };
  gpu::cpu::run_grid(workers_, entry, shape, gpu::ArgumentPointers{args}.data(), join_helper);
}

void Launcher::queue(int gpu, gpu::Launch launch) {
  if (std::ranges::none_of(launch.args, is_offloaded)) {
    submit(gpu, launch);
    return;
  }
  // The pool hands this block straight back to the next launch on the stream, so it needs no ring.
  const Allocator::Buffer copies =
      allocator_.buffer(pools_.scratch(gpu), offloaded_.pack(launch.args));
  copier_.copy(Located::in(*copies), Located::ordinary(offloaded_.packed()));
  launch.args = offloaded_.pointing_into(copies->address(), launch.args);
  copies->uses.add(submit(gpu, launch), copies->range(), Access::write);
}

Stamp Launcher::submit(int gpu, const gpu::Launch& launch) {
  return timeline_.submit(gpu, Work::kernel,
                          [&](gpu::Stream stream) { backend_.launch(stream, launch); });
}

apse_shape Launcher::shape_for(std::uint64_t iterations) const {
  if (gpus_are_cpus_ || timeline_.here() == APSE_HOST) {
    return {
        {static_cast<std::uint32_t>(std::min(iterations, workers_.pieces())), 1, 1}, {1, 1, 1}, 0};
  }
  const std::uint64_t blocks =
      iterations / kLoopBlockThreads + (iterations % kLoopBlockThreads > 0 ? 1 : 0);
  return {{static_cast<std::uint32_t>(std::min<std::uint64_t>(blocks, kMostLoopBlocks)), 1, 1},
          {kLoopBlockThreads, 1, 1},
          0};
}

}  // namespace apse::impl
