// What the pools need to know of memory that other processes map.
#pragma once

#include "gpu/memory_source.hpp"
#include "runtime/memory/block.hpp"

namespace apse::impl {

/// Thread-safe.
class Lender {
 public:
  Lender() = default;
  Lender(const Lender&) = delete;
  Lender& operator=(const Lender&) = delete;
  virtual ~Lender() = default;

  /// For the pools whose blocks may be lent.
  virtual gpu::MemorySource& slabs() = 0;
  /// A lent block is being freed. Does not wait, but adds a use that lasts until the borrowers have
  /// finished with it.
  virtual void call_in(Block& block) = 0;
  /// Waits until those uses have ended, apart from any that stand for queued work.
  virtual void settle() = 0;
};

}  // namespace apse::impl
