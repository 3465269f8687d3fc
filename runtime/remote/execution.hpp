// `on`, for any place of the job.
#pragma once

#include <apse/remote.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>

#include "comm/world.hpp"
#include "runtime/diag/last_error.hpp"
#include "runtime/process/task.hpp"

namespace apse::impl {

struct Errand {
  apse_place where;
  apse_function function;
  comm::ByteView args;
};

/// What a request starts with. The arguments follow.
struct alignas(std::max_align_t) ErrandHeader {
  apse_place where;
  apse_function function;
  std::int64_t hops;  ///< The body's Task::hops.
};

/// How one ended: with a result, or else with an error whose status is not APSE_OK.
struct Outcome {
  struct Free {
    void operator()(void* memory) const { std::free(memory); }  // NOLINT(*-no-malloc)
  };

  LastError error{};
  std::unique_ptr<void, Free> result{};
  std::size_t result_bytes = 0;
};

/// Throws only if the errand cannot be sent. The calling thread is attached to `task`.
Outcome run_errand(Task& task, const Errand& errand);

/// The last operation of a branch. The errand's failure is `task`'s, at a later wait.
void start_errand(Task& task, const Errand& errand);

void offer_execution(comm::World& world);

}  // namespace apse::impl
