// One task's way into the pools.
#pragma once

#include <memory>
#include <vector>

#include "base/failure.hpp"
#include "runtime/memory/pools.hpp"
#include "runtime/task/timeline.hpp"

namespace apse::impl {

/// For one thread at a time.
class Allocator {
 public:
  /// Gives back one of Apse's own buffers, whose uses have all been noted.
  struct ReturnBuffer {
    Allocator* allocator;
    void operator()(Block* block) const {
      block->live.store(false, std::memory_order_relaxed);
      ignore_failure([&] { block->pool->free(allocator->cache_for(*block->pool), *block, {}); });
    }
  };
  using Buffer = std::unique_ptr<Block, ReturnBuffer>;

  Allocator(const Pools& pools, Timeline& timeline) : timeline_{timeline}, caches_(pools.count()) {}

  Block& allocate(Pool& pool, Request request) {
    return pool.allocate(cache_for(pool), timeline_, request);
  }

  void free(Block& block) {
    Cache& cache = cache_for(*block.pool);
    if (!block.live.exchange(false)) {
      fail(APSE_ERR_INVALID, "{:#x} was freed already, by another task", block.address());
    }
    if (Lender* const lender = block.lender.load()) [[unlikely]]
      lender->call_in(block);
    block.pool->free(cache, block, timeline_.kernels_since(block.born));
  }

  Buffer buffer(Pool& pool, Request request) { return {&allocate(pool, request), {this}}; }
  Buffer buffer(Pool& pool, std::size_t bytes) { return buffer(pool, Request{bytes}); }

  /// Leaves to other tasks whatever this one has freed and its GPUs have finished with.
  void flush() {
    for (Cache* const cache : caches_) {
      if (cache == nullptr) continue;
      cache->reap();
      cache->flush();
    }
  }

 private:
  Cache& cache_for(Pool& pool) {
    Cache*& cache = caches_[pool.id()];
    if (cache == nullptr) cache = &pool.make_cache();
    return *cache;
  }

  Timeline& timeline_;
  std::vector<Cache*> caches_;
};

}  // namespace apse::impl
