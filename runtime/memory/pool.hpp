// One kind of memory at one place: a shared heap, and a cache for each task in front of it.
#pragma once

#include <apse/counters.h>
#include <apse/memory.h>

#include <span>
#include <string>
#include <vector>

#include "base/spin.hpp"
#include "runtime/memory/cache.hpp"
#include "runtime/memory/caches.hpp"
#include "runtime/memory/heap.hpp"
#include "runtime/memory/size_class.hpp"
#include "runtime/stream/timeline.hpp"

namespace apse::impl {

/// Thread-safe, given that each task brings its own cache and timeline.
class Pool {
 public:
  struct Spec {
    std::string name;  ///< Completes "no room for 1 MiB ...".
    gpu::Space space;
    Cache::Fit fit;
    Clock::duration timeout;  ///< How long a full pool waits for pending blocks.
    AddressHull* hull;        ///< See Heap.
  };

  Pool(std::size_t id, Spec spec, gpu::MemorySource& source, Budget& budget, Directory& directory);

  /// The pools that draw on the same physical memory, this one among them. Set once, before use.
  void set_relatives(std::vector<Pool*> relatives) { relatives_ = std::move(relatives); }

  [[nodiscard]] std::size_t id() const { return id_; }
  [[nodiscard]] gpu::Space space() const { return spec_.space; }
  [[nodiscard]] bool is_pooled() const { return spec_.fit != Cache::Fit::none; }
  [[nodiscard]] int sublocale() const { return on_device() ? spec_.space.index : APSE_HOST; }

  /// Whether the range is one allocation to the driver.
  [[nodiscard]] bool has_slab_around(Range range) const { return heap_.has_slab_around(range); }

  /// Lives as long as the pool.
  Cache& make_cache() { return caches_.add(); }

  /// Throws APSE_ERR_NO_MEMORY. A page-locked block may still be in use on the stream of
  /// `first_user`, if that is a GPU.
  Block& allocate(Cache& cache, Timeline& timeline, Request request, int first_user) {
    const std::size_t asked = request.bytes;
    if (spec_.fit == Cache::Fit::near) request.bytes = size_class(asked);
    Block* const cached = cache.take_idle(request);
    if (cached != nullptr) cache.hits.add();
    Block& block =
        cached != nullptr ? *cached : find_block(cache, timeline, request, asked, first_user);
    block.bytes = asked;
    block.born = timeline.now();
    block.live.store(true, std::memory_order_release);
    return block;
  }

  /// Takes back a block that is no longer live. It stays pending behind its uses and `kernels`.
  void free(Cache& cache, Block& block, std::span<const Stamp> kernels) const {
    const bool pending = (!kernels.empty() || block.uses.may_include(Access::any)) &&
                         block.uses.retire(kernels, /*wants_events=*/is_worth_an_event(block));
    pending ? cache.put_pending(block) : cache.put_idle(block);
  }

  /// Makes sure that the heap has `bytes` free in one piece.
  void reserve(std::size_t bytes, const Yield& yield);
  void trim(std::uint64_t keep_bytes);

  /// Adds this pool's share to `stats`, having asked the driver about pending blocks.
  void add_to(apse_pool_stats& stats);
  /// Asks no driver.
  void add_to(apse_counters& counters);

 private:
  [[nodiscard]] bool on_device() const { return spec_.space.kind == gpu::Space::Kind::device; }

  /// Without an event of its own, a pending block may seem to be in use for as long as its stream
  /// is busy. A device block can still be reused on that stream, so this matters only if scarce.
  [[nodiscard]] bool is_worth_an_event(const Block& block) const {
    return !on_device() || spec_.fit != Cache::Fit::near || block.bytes >= MiB;
  }

  /// `asked` is the size before it was rounded to its class, for messages.
  Block& find_block(Cache& cache, Timeline& timeline, Request request, std::size_t asked,
                    int first_user);
  Block* reuse_pending(Cache& cache, Timeline& timeline, Request request, int first_user) const;
  Block* reuse_own_blocks(Cache& cache, Request request, const Yield& yield);
  Block& grow_or_recover(Request request, std::size_t asked, const Yield& yield);
  Block* try_to_grow(Request request, std::string& refusal);
  [[nodiscard]] bool is_ruled_out(Request request) const;
  static Heap::Snapshot snapshot_of(const std::vector<Pool*>& pools);
  [[nodiscard]] std::vector<Pool*> sharing_budget() const;

  const std::size_t id_;
  const Spec spec_;
  Budget& budget_;
  Heap heap_;
  Caches caches_;
  std::vector<Pool*> relatives_;
};

}  // namespace apse::impl
