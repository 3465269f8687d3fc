// Questions about a place of any locale, which its owner answers.
#pragma once

#include <apse/info.h>
#include <apse/memory.h>

#include "comm/world.hpp"

namespace apse::impl {

class Runtime;

/// Its strings live as long as the runtime.
apse_gpu_info gpu_info(const Runtime& runtime, apse_place gpu, const Yield& yield = {});
/// For two GPUs of one locale.
bool are_peers(const Runtime& runtime, apse_place from, apse_place to, const Yield& yield = {});
apse_pool_stats pool_stats(const Runtime& runtime, apse_place where, const Yield& yield = {});

void offer_inquiries(const Runtime& runtime, comm::World& world);

}  // namespace apse::impl
