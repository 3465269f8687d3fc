// The caches of all the tasks that use one pool.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/memory/cache.hpp"
#include "runtime/memory/heap.hpp"

namespace apse::impl {

/// Thread-safe.
class Caches {
 public:
  Caches(Heap& heap, Cache::Fit fit) : heap_{heap}, fit_{fit} {}

  /// Lives as long as this does.
  Cache& add();
  std::vector<Cache*> all();

  /// Gives the heap every block that queued work has finished with.
  void drain();

  /// Makes room by flushing caches in turn, so that a pool which has settled keeps its size when a
  /// task meets a rare request. Null if the pool is still warming up, or has needed this too often:
  /// then its tasks would only take blocks from each other, and it should grow.
  Block* reclaim(Request request);
  /// The pool is about to grow, so it has not settled.
  void unsettle();

 private:
  /// Hits earn the right to flush. These three count in hits: for each cache, before the pool
  /// counts as settled; for each block flushed; and for each cache, the most that can be saved up.
  static constexpr std::uint64_t kWarmUp = 24;
  static constexpr std::uint64_t kPrice = 8;
  static constexpr std::uint64_t kMostSaved = 256;

  Heap& heap_;
  const Cache::Fit fit_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Cache>> caches_;
  std::atomic<std::uint64_t> hits_spent_{0};
  std::atomic<std::size_t> turn_{0};
};

}  // namespace apse::impl
