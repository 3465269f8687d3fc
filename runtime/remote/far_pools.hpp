// The pools of other locales. Each call is a request to the owner, and is complete on return.
#pragma once

#include <apse/memory.h>

#include "comm/world.hpp"

namespace apse::impl {

struct Task;

// The place exists, and is on another locale.

/// No queued work is left on the block, so anyone may use it at once.
apse_ptr allocate_far(Task& task, apse_place where, std::size_t bytes,
                      const apse_alloc_options& options);
/// First waits for the task's line, and for copies of this locale that may be using the block.
void free_far(Task& task, apse_ptr block);
void reserve_far(Task& task, apse_place where, std::size_t bytes);
void trim_far(Task& task, apse_place where, std::size_t keep_bytes);

void offer_pools(comm::World& world);

}  // namespace apse::impl
