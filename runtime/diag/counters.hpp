// Adding up the counts, which tasks, streams and pools each keep for themselves.
#pragma once

#include <apse/counters.h>

#include "base/spin.hpp"

namespace apse::impl {

class Runtime;
namespace comm {
class World;
}

/// Of a place of any locale.
apse_counters counters_of(Runtime& runtime, apse_place where, const Yield& yield = {});
void offer_counters(Runtime& runtime, comm::World& world);

/// Null if there is no such route.
const char* route_text(apse_route route);

}  // namespace apse::impl
