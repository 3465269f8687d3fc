// Ordinary memory from the kernel.
#pragma once

#include <cstddef>
#include <cstdint>

#include "gpu/memory_source.hpp"

namespace apse::impl::gpu {

/// Serves every space alike. What is reserved but not mapped faults when touched, and allocate()
/// uses the C heap, where sanitizers watch its ends.
class HostMemory final : public MemorySource {
 public:
  /// The machine's physical memory.
  static std::uint64_t capacity();

  [[nodiscard]] std::size_t granule(Space space) const override;
  Address reserve(Space space, std::size_t bytes) override;
  void release(Space space, Range reservation) override;
  void map(Space space, Range slab) override;
  void unmap(Space space, Range slab) override;
  Address allocate(Space space, std::size_t bytes) override;
  void free(Space space, Range allocation) override;
};

}  // namespace apse::impl::gpu
