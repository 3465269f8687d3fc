// A good order in a few milliseconds, so that the search prunes well from its first node.
#pragma once

#include "instance.hpp"

namespace pfsp {

/// Inserts the jobs greedily, the longest first (Nawaz, Enscore and Ham, 1983), and then takes a
/// few out and inserts them again, many times over (Ruiz and Stützle, 2007). Always the same order.
Order good_order(const Instance& instance);

}  // namespace pfsp
