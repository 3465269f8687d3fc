// The owner's side of copies and fills.
#pragma once

#include "comm/world.hpp"

namespace apse::impl {

void offer_transfers(comm::World& world);

}  // namespace apse::impl
