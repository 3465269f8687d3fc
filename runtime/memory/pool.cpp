#include "runtime/memory/pool.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/failure.hpp"
#include "base/text.hpp"

namespace apse::impl {
namespace {

using namespace std::chrono_literals;

/// Backpressure: a task is slowed down once so many of its freed blocks are still pending. The
/// first limit counts blocks of the size that it asks for. The second counts all, before the pool
/// grows.
constexpr Cache::Amount kMaxPendingOfSize{8, 256 * MiB};
constexpr Cache::Amount kMaxPendingInAll{256, 64 * MiB};

/// How long to hold a task back. The wait is bounded, because its GPU may be waiting for the task
/// itself. It rises with the backlog, so that in the end it outlasts a kernel.
Clock::duration backpressure(Cache::Amount backlog, Cache::Amount limit) {
  const double load =
      std::max(static_cast<double>(backlog.blocks) / static_cast<double>(limit.blocks),
               static_cast<double>(backlog.bytes) / static_cast<double>(limit.bytes));
  // Double buffering is never running ahead, however large the buffers.
  if (load < 1 || backlog.blocks < 2) return {};
  return std::chrono::duration_cast<Clock::duration>(250us * std::min(load * load, 4000.0));
}

}  // namespace

Pool::Pool(std::size_t id, Spec spec, gpu::MemorySource& source, Budget& budget,
           Directory& directory)
    : id_{id},
      spec_{std::move(spec)},
      budget_{budget},
      heap_{source, spec_.space, is_pooled(), budget, directory, spec_.hull, this},
      caches_{heap_, spec_.fit} {}

Block& Pool::find_block(Cache& cache, Timeline& timeline, Request request, std::size_t asked,
                        int first_user) {
  Block* block = reuse_pending(cache, timeline, request, first_user);
  if (block == nullptr) block = cache.take_larger(request);
  if (block == nullptr) block = heap_.carve(request);
  if (block == nullptr) block = reuse_own_blocks(cache, request, timeline.yield);
  if (block != nullptr) {
    cache.hits.add();
    return *block;
  }
  Listener* const listener = timeline.counters.listener();
  const TraceScope scope{listener, "pool miss", nullptr};
  block = caches_.reclaim(request);
  if (block == nullptr) {
    block = &grow_or_recover(request, asked, timeline.yield);
    if (listener != nullptr) listener->note_pool_miss(asked);
  }
  cache.misses.add();
  return *block;
}

Block* Pool::reuse_pending(Cache& cache, Timeline& timeline, Request request,
                           int first_user) const {
  if (cache.pending_like(request).blocks == 0) return nullptr;

  // On one stream the new owner's work follows the old owner's, so there is nothing to wait for.
  const int user = on_device() ? spec_.space.index : first_user;
  const Stream* const own =
      user != APSE_HOST && timeline.may_launch_on(user) ? &timeline.launch_stream(user) : nullptr;
  Block* block = cache.take_pending(request, own);
  while (block == nullptr && cache.poll_oldest_like(request)) {
    block = cache.take_pending(request, own);
  }
  if (block != nullptr) {
    if (const std::optional<Stamp> former = block->uses.first_unfinished())
      timeline.follow(*former);
    return block;
  }

  const auto delay = [&] { return backpressure(cache.pending_like(request), kMaxPendingOfSize); };
  if (delay() == Clock::duration::zero()) return nullptr;
  const auto has_caught_up = [&] {
    cache.reap();
    block = cache.take_idle(request);
    return block != nullptr || delay() == Clock::duration::zero();
  };
  poll_for(delay(), has_caught_up, timeline.yield);
  return block;
}

Block* Pool::reuse_own_blocks(Cache& cache, Request request, const Yield& yield) {
  const auto delay = [&] { return backpressure(cache.totals().pending, kMaxPendingInAll); };
  Block* block = nullptr;
  const auto has_caught_up = [&] {
    cache.reap();
    cache.flush();
    block = heap_.carve(request);
    return block != nullptr || delay() == Clock::duration::zero();
  };
  poll_for(delay(), has_caught_up, yield);
  return block;
}

Block& Pool::grow_or_recover(Request request, std::size_t asked, const Yield& yield) {
  std::string refusal;
  Block* block = try_to_grow(request, refusal);
  if (block != nullptr) return *block;

  // The pool is full. Draining its caches is mostly enough, and is cheaper than a snapshot.
  caches_.drain();
  block = heap_.carve(request);
  if (block != nullptr) return *block;

  const auto recover = [&] {
    // Pools with budgets of their own can help only if it is the driver that has run out.
    const bool driver_refused = !refusal.empty();
    const std::vector<Pool*> donors = driver_refused ? relatives_ : sharing_budget();
    const Heap::Snapshot before = snapshot_of(donors);
    for (Pool* const pool : donors) pool->caches_.drain();
    block = heap_.carve(request);
    if (block != nullptr) return true;
    // A snapshot is not atomic, so a second one has to agree.
    if (is_ruled_out(request) && is_ruled_out(request)) return true;  // NOLINT(misc-redundant-*)
    for (Pool* const pool : donors) pool->heap_.trim(0);
    block = try_to_grow(request, refusal);
    const Heap::Snapshot after = snapshot_of(donors);
    // If nothing has changed or is about to, waiting cannot help.
    const bool is_quiescent =
        before.is_quiescent && after.is_quiescent && before.moves == after.moves;
    return block != nullptr || (is_quiescent && driver_refused == !refusal.empty());
  };
  poll_for(spec_.timeout, recover, yield);
  if (block != nullptr) return *block;

  apse_pool_stats stats{};
  for (Pool* const pool : sharing_budget()) pool->add_to(stats);
  fail(APSE_ERR_NO_MEMORY,
       "no room for {} {}: {} live, {} cached, {} freed but still in use, and the limit is {}{}",
       bytes_text(asked), spec_.name, bytes_text(stats.live_bytes), bytes_text(stats.cached_bytes),
       bytes_text(stats.pending_bytes), bytes_text(budget_.limit), refusal);
}

Block* Pool::try_to_grow(Request request, std::string& refusal) {
  try {
    return heap_.grow(request);
  } catch (const Failure& failure) {
    if (failure.status() != APSE_ERR_NO_MEMORY) throw;
    refusal = fmt::format("; {}", failure.what());
    return nullptr;
  }
}

bool Pool::is_ruled_out(Request request) const {
  return snapshot_of(sharing_budget()).live_bytes + request.bytes > budget_.limit;
}

Heap::Snapshot Pool::snapshot_of(const std::vector<Pool*>& pools) {
  Heap::Snapshot sum;
  for (const Pool* const pool : pools) pool->heap_.add_to(sum);
  return sum;
}

void Pool::reserve(std::size_t bytes, const Yield& yield) {
  if (bytes == 0 || !is_pooled()) return;
  Block* block = heap_.carve({bytes});
  if (block == nullptr) block = caches_.reclaim({bytes});
  heap_.give_back(block != nullptr ? *block : grow_or_recover({bytes}, bytes, yield));
}

void Pool::trim(std::uint64_t keep_bytes) {
  caches_.drain();
  heap_.trim(keep_bytes);
  heap_.shrink();
}

void Pool::add_to(apse_pool_stats& stats) {
  Cache::Amount freed;
  std::uint64_t pending_bytes = 0;
  for (Cache* const cache : caches_.all()) {
    // After a fault nothing finishes, but the figures are still worth having.
    ignore_failure([&] { cache->reap(); });
    const auto [idle, pending] = cache->totals();
    freed.blocks += idle.blocks + pending.blocks;
    freed.bytes += idle.bytes + pending.bytes;
    pending_bytes += pending.bytes;
  }
  // Other tasks may have moved blocks since their caches were read.
  const Heap::Totals heap = heap_.totals();
  const std::uint64_t live_bytes = heap.block_bytes - std::min(heap.block_bytes, freed.bytes);
  pending_bytes = std::min(pending_bytes, heap.held_bytes - live_bytes);

  stats.live_bytes += live_bytes;
  stats.pending_bytes += pending_bytes;
  stats.cached_bytes += heap.held_bytes - live_bytes - pending_bytes;
  stats.held_bytes += heap.held_bytes;
  stats.peak_held_bytes = budget_.peak_held;
  stats.limit_bytes = budget_.limit;
  stats.live_blocks += heap.blocks - std::min(heap.blocks, freed.blocks);
  stats.driver_allocations += heap.slabs_taken;
  stats.driver_frees += heap.slabs_given_back;
}

void Pool::add_to(apse_counters& counters) {
  for (const Cache* const cache : caches_.all()) {
    counters.pool_hits += cache->hits.get();
    counters.pool_misses += cache->misses.get();
  }
  if (spec_.space.kind != gpu::Space::Kind::pageable) counters.peak_bytes = budget_.peak_held;
}

std::vector<Pool*> Pool::sharing_budget() const {
  std::vector<Pool*> pools = relatives_;
  std::erase_if(pools, [this](const Pool* pool) { return &pool->budget_ != &budget_; });
  return pools;
}

}  // namespace apse::impl
