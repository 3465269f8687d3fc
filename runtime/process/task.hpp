// Everything that one task owns.
#pragma once

#include <optional>

#include "base/scope_exit.hpp"
#include "runtime/algorithm/workspace.hpp"
#include "runtime/launch/launcher.hpp"
#include "runtime/launch/mailbox.hpp"
#include "runtime/memory/allocator.hpp"
#include "runtime/process/lifecycle.hpp"
#include "runtime/process/runtime.hpp"
#include "runtime/task/timeline.hpp"
#include "runtime/transfer/copier.hpp"

namespace apse::impl {

/// For one thread at a time. The object is reused by one task after another.
struct alignas(128) Task {
  explicit Task(Runtime& of)
      : runtime{of},
        timeline{of.streams(), of.gpu_count()},
        allocator{of.pools(), timeline},
        copier{of.backend(),     of.pools(), of.workers(), of.staging_teams(),
               of.pack_kernel(), timeline,   allocator},
        launcher{algorithms, this_threads_timeline} {
    timeline.verdicts().gather_with([this] { launcher.halts().seal(timeline.verdicts()); });
    timeline.watch().set_listener(of.new_listener());
  }

  static Timeline* this_threads_timeline() {
    Task* const task = attached_task();
    return task != nullptr ? &task->timeline : nullptr;
  }

  /// The GPU near which this task's host memory is allocated.
  [[nodiscard]] int near_gpu() const { return works_for.value_or(last_entered); }

  /// The sublocale of a place that the task is about to enter.
  int arrive_at(apse_place where) {
    const int sublocale = runtime.sublocale_of(where);
    if (sublocale != APSE_HOST) last_entered = sublocale;
    return sublocale;
  }

  /// Throws, once, what went wrong after the call that began it had returned.
  void report_late_errors() {
    // Only the first failure counts, so later halts are dropped with it.
    ScopeExit drop_later{[this] { ignore_failure([this] { launcher.halts().report(); }); }};
    timeline.verdicts().report();
    drop_later.dismiss();
    launcher.halts().report();
  }

  /// Gives back what the task keeps between its operations.
  void release_buffers() {
    copier.release_buffers();
    launcher.release_buffers();
    mailbox.release();
  }

  /// Waits for the task's work, and leaves the object ready for the next even if that failed.
  void finish();

  Runtime& runtime;
  Timeline timeline;
  Allocator allocator;
  Copier copier;
  const AlgorithmContext algorithms{
      runtime.backend(), runtime.pools(), runtime.workers(), runtime.algorithm_kernels(), timeline,
      allocator,         copier};
  Launcher launcher;
  Mailbox mailbox;
  std::optional<int> works_for;
  int last_entered = 0;
  int hops = 0;  ///< The `on`s between locales that it is inside. Each holds a thread.
  bool is_in_coforall = false;  ///< Then the thread is Apse's own.
};

}  // namespace apse::impl
