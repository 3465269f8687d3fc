// The one runtime of the process, and each thread's task in it.
#pragma once

#include <apse/init.h>

#include <atomic>
#include <cstdint>

#include "runtime/process/runtime.hpp"

namespace apse::impl {

enum class Ending : std::uint8_t { as_planned, after_failure };

/// Both are counted.
void start_runtime(const apse_config& config, const TestBed& bed = {});
void stop_runtime(Ending ending = Ending::as_planned);

namespace lifecycle {

/// Changes whenever the runtime stops or the process forks, which makes every thread's task stale.
extern constinit std::atomic<std::uint64_t> epoch;

struct Attachment {
  Task* task = nullptr;
  std::uint64_t epoch = 0;
};
extern constinit thread_local Attachment attachment __attribute__((tls_model("initial-exec")));

Task& attach();
/// Makes sure that the tasks attached to this thread are let go when it ends.
void watch_thread();

}  // namespace lifecycle

/// This thread's task, or null if it has none in the running runtime.
inline Task* attached_task() {
  const auto [task, epoch] = lifecycle::attachment;
  return epoch == lifecycle::epoch.load(std::memory_order_relaxed) ? task : nullptr;
}

/// This thread's task, made on its first call. Throws APSE_ERR_STATE if Apse is not running.
inline Task& current_task() {
  Task* const task = attached_task();
  return task != nullptr ? *task : lifecycle::attach();
}

/// Tells one run of the runtime from the next.
inline std::uint64_t current_epoch() { return lifecycle::epoch.load(std::memory_order_relaxed); }

}  // namespace apse::impl
