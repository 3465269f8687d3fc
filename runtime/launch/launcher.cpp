#include "runtime/launch/launcher.hpp"

#include <algorithm>

#include "base/failure.hpp"
#include "base/scope_exit.hpp"
#include "base/text.hpp"
#include "gpu/argument_pointers.hpp"
#include "gpu/cpu/host_launch.hpp"

namespace apse::impl {
namespace {

constexpr std::uint32_t kLoopBlockThreads = 256;
/// HIP wants fewer than 2^32 threads along an axis.
constexpr std::uint32_t kMostLoopBlocks = 1U << 23;
/// Enough to fill a card, and few enough for the host to fold their results.
constexpr std::uint32_t kMostReducingBlocks = 1024;

bool may_overlap_a_copy(const Marshaller::Call& call) {
  const auto& grid = call.shape.grid;
  return call.code.follows_copies &&
         std::uint64_t{grid[0]} * grid[1] * grid[2] <= APSE_MAX_BLOCKS_BEHIND_COPY;
}

}  // namespace

Launcher::Return Launcher::launch(apse_kernel& kernel, const apse_shape& shape,
                                  std::span<const apse_arg> args) {
  const int here = context_.timeline.here();
  try {
    check_shape(shape);
    const ArgumentKinds kinds = check_arguments(args);
    if (shape.grid[0] == 0 || shape.grid[1] == 0 || shape.grid[2] == 0) return Return::queued;
    const apse_kernel::Code& code = code_here(kernel);
    if (code.signature) args = check_signature(*code.signature, args);
    context_.timeline.counters.note_launch(here, kernel.name());
    const Marshaller::Call call{kernel, code, shape, args};
    if (kinds.are_plain) return run(call, args) ? Return::queued : Return::done;
    if (here != APSE_HOST && !kinds.has_reduction) return marshal_and_run(marshaller_, call);
    // The caller's code runs meanwhile, and may launch too.
    Marshaller own{context_, halts_, ring_};
    return marshal_and_run(own, call);
  } catch (const Failure& failure) {
    fail(failure.status(), "kernel {} on {}: {}", kernel.name(), sublocale_text(here),
         failure.what());
  }
}

Launcher::Return Launcher::marshal_and_run(Marshaller& marshaller, const Marshaller::Call& call) {
  const ScopeExit clear{[&] { marshaller.clear(); }};
  const std::optional<Stamp> stamp = run(call, marshaller.prepare(call));
  if (stamp) marshaller.stamp(*stamp);
  return marshaller.deliver() || !stamp ? Return::done : Return::queued;
}

std::optional<Stamp> Launcher::run(const Marshaller::Call& call, std::span<const apse_arg> args) {
  Timeline& timeline = context_.timeline;
  gpu::Launch launch{call.code.function, call.shape, args, call.kernel.starts_early()};
  if (timeline.here() != APSE_HOST) {
    const auto queue = [&](gpu::Stream stream) {
      launch.overlaps_kernel_before = may_overlap_a_copy(call) && stream.capture == nullptr &&
                                      timeline.stream(stream.gpu).ends_with_prompt_copy();
      context_.backend.launch(stream, launch);
      timeline.counters.count_launch(stream.gpu);
    };
    const Stamp stamp = timeline.may_gather() && launch.can_be_copied()
                            ? timeline.gather(timeline.here(), Work::kernel, queue)
                            : timeline.submit(timeline.here(), Work::kernel, queue);
    for (const apse_arg& arg : launch.args)
      note_host_pointees(context_.pools, Range::of(address_of(arg.data), arg.bytes), stamp);
    return stamp;
  }
  timeline.synchronize();
  timeline.counters.count_launch(APSE_HOST);
  const Nesting nesting = timeline.whole_nesting();
  const auto help = [&](const std::function<void()>& run_blocks) {
    const ScopeExit restore{
        [outer = std::exchange(nesting_of_host_loop, nesting)] { nesting_of_host_loop = outer; }};
    run_blocks();
    // A helper thread is a task of its own, which no later wait of this one would reach.
    join_helper_(timeline);
  };
  gpu::cpu::run_grid(context_.workers, gpu::cpu::RunAs::host,
                     reinterpret_cast<apse_host_entry>(launch.function), launch.shape,
                     gpu::ArgumentPointers{launch.args}.data(), std::cref(help));
  return std::nullopt;
}

apse_shape Launcher::shape_for(std::uint64_t iterations, std::span<const apse_arg> args) const {
  if (gpus_are_cpus_ || context_.timeline.here() == APSE_HOST) {
    const std::uint64_t blocks = std::min(iterations, context_.workers.pieces());
    return {{static_cast<std::uint32_t>(blocks), 1, 1}, {1, 1, 1}, 0};
  }
  const bool reduces = std::ranges::count(args, APSE_ARG_REDUCE, &apse_arg::kind) > 0;
  const std::uint64_t blocks = std::min<std::uint64_t>(
      iterations / kLoopBlockThreads + (iterations % kLoopBlockThreads > 0 ? 1 : 0),
      reduces ? kMostReducingBlocks : kMostLoopBlocks);
  return {{static_cast<std::uint32_t>(blocks), 1, 1}, {kLoopBlockThreads, 1, 1}, 0};
}

std::span<const apse_arg> Launcher::as_unsized(std::span<void* const> pointers) {
  unsized_.clear();
  for (const void* const data : pointers)
    unsized_.push_back({data, 0, 0, APSE_ARG_UNSIZED, nullptr});
  return unsized_;
}

}  // namespace apse::impl
