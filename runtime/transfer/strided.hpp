// Checks a strided copy, and turns it into a Box.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/memory/pools.hpp"
#include "runtime/transfer/copier.hpp"

namespace apse::impl {

struct StridedEnd {
  int sublocale;
  Address origin;                         ///< Of the element at index zero.
  std::span<const std::int64_t> strides;  ///< In elements.
};

/// Checks everything before it copies anything. Throws APSE_ERR_INVALID.
void copy_strided(Copier& copier, const Pools& pools, const StridedEnd& dst, const StridedEnd& src,
                  std::span<const std::int64_t> counts, std::size_t element_bytes);

}  // namespace apse::impl
