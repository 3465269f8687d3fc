// The loops of these tests that need the GPU compiler. Each is a `forall` here.
#pragma once

#include <apse/future.hpp>
#include <apse/view.hpp>
#include <cstdint>

namespace apse::test {

/// Adds `amount` to each, from a closure too large to be passed by value.
void add_from_a_large_closure(view<std::int64_t> values, std::int64_t amount);
/// Sets each to the number of the SM that ran it, or on the CPU to 0.
void note_compute_units(view<std::int64_t> units);

/// The example of docs/futures.md: the sum of the squares below `count`.
future<std::int64_t> sum_of_squares(place gpu, std::int64_t count);

}  // namespace apse::test
