#include "runtime/dist/loop_queueing.hpp"

#include <algorithm>
#include <utility>

#include "runtime/task/background.hpp"
#include "runtime/task/current_task.hpp"

namespace apse::impl::distributed {
namespace {

/// Each holds a copy of its arguments.
constexpr std::uint64_t kMostLoopsAhead = 256;

}  // namespace

bool may_be_queued(const Task& task, const Loop& loop, std::uint64_t flags) {
  // The CPU's access to a part on a host would not know of another locale's kernels.
  const auto is_on_gpus = [](const Section& section) { return !section.array->layout.has_host(); };
  return (flags & APSE_DIST_WAIT) == 0 && loop.has_only_kernels && !loop.returns_results() &&
         task.timeline.scope().recorder == nullptr && !loop.layout->has_host() &&
         std::ranges::all_of(loop.views, is_on_gpus, &Loop::View::section) &&
         std::ranges::all_of(loop.operands, [&](const Loop::Operand& operand) {
           return is_on_gpus(operand.section) && operand.use == APSE_USE_BY_POSITION;
         });
}

bool points_into_a_block(const Task& task, std::span<const std::byte> args) {
  bool is_found = false;
  task.pools.for_each_pointee(Range::of(address_of(args.data()), args.size()),
                              [&](const Located& /*holder*/) { is_found = true; });
  return is_found;
}

void queue_on_host_stream(Task& task, std::function<void(Task& helper)> run) {
  const Stamp end =
      run_in_background(task, "a queued loop", {}, [run = std::move(run)](Task& helper) {
        // The loop's function calls Apse.
        const ScopeExit restore{[outer = std::exchange(attachment, {&helper, current_epoch()})] {
          attachment = outer;
        }};
        run(helper);
      });
  if (end.count > kMostLoopsAhead) task.timeline.wait({end.stream, end.count - kMostLoopsAhead});
}

}  // namespace apse::impl::distributed
