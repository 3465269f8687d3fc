#include "runtime/memory/heap.hpp"

#include <algorithm>
#include <vector>

#include "base/failure.hpp"
#include "base/scope_exit.hpp"

namespace apse::impl {
namespace {

/// An exact slab may end anywhere, but the heap counts in whole units.
Range whole_units(Range slab) { return {slab.begin, round_up(slab.end, APSE_MIN_ALIGNMENT)}; }

}  // namespace

Heap::Heap(gpu::MemorySource& source, gpu::Space space, bool pooled, Budget& budget,
           Directory& directory, AddressHull* hull, Pool* owner)
    : budget_{budget},
      directory_{directory},
      hull_{hull},
      owner_{owner},
      source_(source, space, pooled, budget, directory.territory, owner) {}

Heap::~Heap() {
  for (const auto& held : slabs_) ignore_failure([&] { source_.give_back({&held.second, 1}); });
}

Block* Heap::carve(Request request) {
  if (source_.mode() == Slabs::Mode::exact) return nullptr;
  const auto lock = lock_eagerly(mutex_);
  return carve_locked(request);
}

Block* Heap::grow(Request request) {
  ++resizes_in_progress_;
  const ScopeExit changed{[this] { --resizes_in_progress_; }};
  // Mapped slabs start on a granule, which is aligned enough for any block.
  const bool needs_padding = source_.mode() != Slabs::Mode::mapped;
  const std::size_t bytes =
      request.bytes + (needs_padding ? request.alignment - APSE_MIN_ALIGNMENT : 0);
  // Another task may take the free bytes that the new slabs were to join. Then map the whole size.
  for (const bool join_free_bytes : {true, false}) {
    if (budget_.in_blocks.used() + request.bytes > budget_.limit) break;
    const auto free_before = [&](Address address) {
      const std::lock_guard lock{mutex_};
      return join_free_bytes ? free_.bytes_before(address) & ~(request.alignment - 1) : 0;
    };
    // Free slabs cannot join a block in a new reservation, so the driver gets as many back first.
    if (source_.needs_reservation(bytes, free_before)) {
      trim(std::max<std::uint64_t>(totals().held_bytes, bytes) - bytes);
    }
    const std::vector<Range> slabs = source_.take(bytes, free_before);
    if (slabs.empty()) break;
    const std::lock_guard lock{mutex_};
    for (const Range slab : slabs) add_slab(slab);
    if (Block* const block = carve_locked(request)) return block;
  }
  return nullptr;
}

void Heap::give_back(BlockList blocks) {
  std::unique_lock lock = lock_eagerly(mutex_);
  blocks.clear_and_dispose([this](Block* block) {
    directory_.blocks.assign(block->extent, nullptr);
    free_.add(block->extent);
    budget_.in_blocks.give_back(block->extent.bytes());
    totals_.block_bytes -= block->extent.bytes();
    --totals_.blocks;
    ++blocks_moved_;
    descriptors_.give_back(*block);
  });
  lock.unlock();
  if (source_.mode() == Slabs::Mode::exact) ignore_failure([&] { trim(0); });
}

void Heap::trim(std::uint64_t keep_bytes) {
  ++resizes_in_progress_;
  const ScopeExit changed{[this] { --resizes_in_progress_; }};
  std::vector<Range> unused;
  {
    const std::lock_guard lock{mutex_};
    for (const auto [begin, end] : free_.all()) {
      for (auto slab = slabs_.lower_bound(begin); slab != slabs_.end() && slab->second.end <= end;
           ++slab) {
        unused.push_back(slab->second);
      }
    }
    // The highest go first, as blocks are cut from the lowest.
    auto kept = unused.end();
    while (kept != unused.begin() && totals_.held_bytes > keep_bytes) remove_slab(*--kept);
    unused.erase(unused.begin(), kept);
  }
  source_.give_back(unused);
}

void Heap::shrink() {
  const std::lock_guard lock{mutex_};
  descriptors_.shrink();
}

bool Heap::has_slab_around(Range range) const {
  const std::lock_guard lock{mutex_};
  const auto next = slabs_.upper_bound(range.begin);
  return next != slabs_.begin() && std::prev(next)->second.contains(range);
}

Heap::Totals Heap::totals() const {
  const std::lock_guard lock{mutex_};
  return totals_;
}

void Heap::add_to(Snapshot& snapshot) const {
  const std::lock_guard lock{mutex_};
  const std::uint64_t live_bytes = descriptors_.live_bytes();
  snapshot.live_bytes += live_bytes;
  snapshot.moves += blocks_moved_ + totals_.slabs_taken + totals_.slabs_given_back;
  snapshot.is_quiescent =
      snapshot.is_quiescent && live_bytes == totals_.block_bytes && resizes_in_progress_ == 0;
}

Block* Heap::carve_locked(Request request) {
  if (!budget_.in_blocks.try_take(request.rounded())) return nullptr;
  const std::optional<Range> extent = free_.take(request.rounded(), request.alignment);
  if (!extent) {
    budget_.in_blocks.give_back(request.rounded());
    return nullptr;
  }
  Block& block = descriptors_.take();
  block.pool = owner_;
  block.extent = *extent;
  directory_.blocks.assign(*extent, &block);
  if (hull_ != nullptr) hull_->add(*extent);
  totals_.block_bytes += extent->bytes();
  ++totals_.blocks;
  ++blocks_moved_;
  return &block;
}

void Heap::add_slab(Range slab) {
  if (source_.mode() != Slabs::Mode::mapped) free_.add_boundary(slab.begin);
  slabs_.emplace(slab.begin, slab);
  free_.add(whole_units(slab));
  totals_.held_bytes += whole_units(slab).bytes();
  ++totals_.slabs_taken;
  raise_to(budget_.peak_held, budget_.held.used());
}

void Heap::remove_slab(Range slab) {
  free_.remove(whole_units(slab));
  free_.remove_boundary(slab.begin);
  slabs_.erase(slab.begin);
  totals_.held_bytes -= whole_units(slab).bytes();
  ++totals_.slabs_given_back;
}

}  // namespace apse::impl
