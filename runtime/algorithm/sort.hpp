// A stable radix sort.
#pragma once

#include <apse/element.h>

#include <optional>

#include "runtime/algorithm/element_type.hpp"
#include "runtime/algorithm/workspace.hpp"

namespace apse::impl {

/// Keys or values. The two are aligned, not empty, and either the same or apart.
struct SortedArray {
  Located dst;
  Located src;
};

/// On a GPU, returns once queued. There is a value of 4 or 8 bytes for each key, or none at all.
void sort(const AlgorithmContext& context, apse_type key_type, Sense sense, const SortedArray& keys,
          const std::optional<SortedArray>& values = std::nullopt);

}  // namespace apse::impl
