#include <apse/loop.h>

#include <atomic>

#include "gpu/cpu/host_launch.hpp"
#include "runtime/abi/guard.hpp"
#include "runtime/launch/team.hpp"

namespace apse::impl {
namespace {

constinit std::atomic<bool> has_assertions{false};

}  // namespace

APSE_API apse_status apse_get_loop_site(apse_loop_site* site) {
  return untraced(__func__, [&](Task& task) {
    const int here = task.timeline.here();
    const bool is_cpu = here == APSE_HOST || runtime().backend.kind() == APSE_BACKEND_CPU;
    const auto width = is_cpu ? static_cast<std::uint32_t>(runtime().workers.pieces())
                              : static_cast<std::uint32_t>(
                                    runtime().sites[static_cast<std::size_t>(here)].compute_units);
    const bool may_halt = apse_kernel::Loader::checks_indices() || has_assertions.load();
    const apse_loop_site found{sizeof(apse_loop_site), {task.job.locale(), here},
                               is_cpu ? 1 : 0,         width,
                               may_halt ? 1 : 0,       task.most_blocks};
    write_struct(site, found, "site");
  });
}

APSE_API apse_status apse_get_mailbox(apse_mailbox* mailbox) {
  return untraced(__func__, [&](Task& task) {
    if (mailbox == nullptr) fail(APSE_ERR_INVALID, "`mailbox` is null");

    *mailbox = task.mailbox.next(task.allocator, task.pools.staging_near(task.near_gpu()));
  });
}

APSE_API apse_status apse_accept_mail() {
  return untraced(__func__, [](Task& task) { task.report_late_errors(); });
}

APSE_API void apse_declare_assertions() {
  // Each global view calls this, and a store would have threads take turns.
  if (!has_assertions) has_assertions = true;
}

APSE_API int32_t apse_checks_indices() { return apse_kernel::Loader::checks_indices() ? 1 : 0; }

APSE_API int32_t apse_plays_a_gpu() { return gpu::cpu::plays_a_gpu() ? 1 : 0; }

APSE_API apse_status apse_team_run(uint32_t threads, apse_team_thread body, void* context) {
  return guard(__func__, [&] {
    if (body == nullptr) fail(APSE_ERR_INVALID, "`body` is null");
    apse_team{threads, body, context}.run();
  });
}

APSE_API int32_t apse_team_barrier(apse_team* team, int32_t vote) {
  return team != nullptr ? team->barrier(vote != 0) : -1;
}

}  // namespace apse::impl
