// Checks a strided copy, and turns it into a Box.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "runtime/memory/pools.hpp"
#include "runtime/transfer/box.hpp"

namespace apse::impl {

struct StridedEnd {
  int sublocale;
  Address origin;                         ///< Of the element at index zero.
  std::span<const std::int64_t> strides;  ///< In elements.
};

/// A checked copy. `dst` and `src` are the hulls of its ends.
struct BoxCopy {
  Located dst;
  Located src;
  Box box;

  static BoxCopy contiguous(const Located& dst, const Located& src) {
    return {
        dst, src, {dst.range.begin, src.range.begin, static_cast<std::int64_t>(dst.range.bytes())}};
  }
};

/// Empty if there is nothing to copy. Throws APSE_ERR_INVALID.
std::optional<BoxCopy> check_strided(const Pools& pools, const StridedEnd& dst,
                                     const StridedEnd& src, std::span<const std::int64_t> counts,
                                     std::size_t element_bytes);

}  // namespace apse::impl
