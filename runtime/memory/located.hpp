#pragma once

#include <apse/base.h>

#include <cstddef>

#include "base/failure.hpp"
#include "base/units.hpp"
#include "gpu/memory_source.hpp"
#include "runtime/memory/pool.hpp"

namespace apse::impl {

/// Throws APSE_ERR_INVALID, calling the range `role`, if no process could have it.
inline Range checked_range(const char* role, Address address, std::size_t bytes) {
  if (address == 0) fail(APSE_ERR_INVALID, "the {} is null", role);
  if (address >= kAddressLimit || bytes >= kAddressLimit - address) {
    fail(APSE_ERR_INVALID, "the {} overflows: {} bytes at {:#x}", role, bytes, address);
  }
  return Range::of(address, bytes);
}

/// A checked range of memory, and what kind it is.
struct Located {
  Range range;
  gpu::Space space;
  Block* block = nullptr;  ///< Null for memory that is not Apse's.

  [[nodiscard]] bool on_device() const { return space.kind == gpu::Space::Kind::device; }
  [[nodiscard]] bool is_pinned() const { return space.kind == gpu::Space::Kind::pinned; }
  [[nodiscard]] int sublocale() const { return on_device() ? space.index : APSE_HOST; }
  [[nodiscard]] Located part(std::size_t offset, std::size_t bytes) const {
    return {Range::of(range.begin + offset, bytes), space, block};
  }
  static Located in(Block& block) { return {block.range(), block.pool->space(), &block}; }
  static Located ordinary(Range range) {
    return {range, {gpu::Space::Kind::pageable, gpu::Space::kAnyNode}, nullptr};
  }
};

}  // namespace apse::impl
