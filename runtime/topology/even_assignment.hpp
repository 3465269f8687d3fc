// Spreading items over bins: evenly first, and cheaply second.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace apse::impl {

/// By item and then by bin. Empty where the item cannot go.
using CostTable = std::vector<std::vector<std::optional<std::int64_t>>>;

/// The bin of each item: of the most even assignments, one with the least total cost. Every item
/// can go somewhere.
std::vector<std::size_t> assign_evenly(const CostTable& costs);

}  // namespace apse::impl
