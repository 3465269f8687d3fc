// The part of a pool that all tasks share: it cuts blocks from slabs and joins them again.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>

#include "gpu/memory_source.hpp"
#include "runtime/memory/address_map.hpp"
#include "runtime/memory/block.hpp"
#include "runtime/memory/budget.hpp"
#include "runtime/memory/descriptors.hpp"
#include "runtime/memory/free_ranges.hpp"
#include "runtime/memory/slabs.hpp"

namespace apse::impl {

/// Tells what an address is, without a lock or a driver call.
struct Directory {
  AddressMap<Block> blocks;    ///< Live, or in a task's cache.
  AddressMap<Pool> territory;  ///< All addresses of a pool, in use or not.
};

/// Holds only memory that no queued work uses. Thread-safe, and holds no lock across a driver call.
class Heap {
 public:
  struct Totals {
    std::uint64_t held_bytes = 0;
    std::uint64_t block_bytes = 0;
    std::uint64_t blocks = 0;
    std::uint64_t slabs_taken = 0;
    std::uint64_t slabs_given_back = 0;
  };

  /// What a full pool needs to know to tell whether trying again can help.
  struct Snapshot {
    std::uint64_t live_bytes = 0;
    std::uint64_t moves = 0;   ///< Rises whenever a block or a slab comes or goes.
    bool is_quiescent = true;  ///< Every block is live, and no slab is on its way.
  };

  /// Unless `pooled`, each block is a driver allocation of its own. `hull` may be null, or is
  /// given all blocks.
  Heap(gpu::MemorySource& source, gpu::Space space, bool pooled, Budget& budget,
       Directory& directory, AddressHull* hull, Pool* owner);
  ~Heap();

  /// From what is held already, or null.
  Block* carve(Request request);
  /// From new slabs. Null if the budget is spent; throws APSE_ERR_NO_MEMORY if the driver is.
  Block* grow(Request request);
  void give_back(BlockList blocks);
  void give_back(Block& block) { give_back({&block, &block + 1}); }
  /// Gives unused slabs back until at most `keep_bytes` are held.
  void trim(std::uint64_t keep_bytes);
  /// Gives back the memory of descriptors that no block needs.
  void shrink();

  [[nodiscard]] bool has_slab_around(Range range) const;
  [[nodiscard]] Totals totals() const;
  /// Looks at every block.
  void add_to(Snapshot& snapshot) const;

 private:
  Block* carve_locked(Request request);
  void add_slab(Range slab);
  void remove_slab(Range slab);

  Budget& budget_;
  Directory& directory_;
  AddressHull* const hull_;
  Pool* const owner_;
  Slabs source_;
  std::atomic<int> resizes_in_progress_{0};

  mutable std::mutex mutex_;
  FreeRanges free_;
  std::map<Address, Range> slabs_;
  Descriptors descriptors_;
  Totals totals_;
  std::uint64_t blocks_moved_ = 0;
};

}  // namespace apse::impl
