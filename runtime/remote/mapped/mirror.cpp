#include "runtime/remote/mapped/mirror.hpp"

#include <utility>

#include "base/failure.hpp"

namespace apse::impl {
namespace {

Range units_of(Range block) { return {block.begin, round_up(block.end, APSE_MIN_ALIGNMENT)}; }

}  // namespace

void Mirror::add(const LoanTerms& terms, Tick now) {
  if (find(terms.block.begin) != nullptr) return;
  if (unused_.empty()) unused_.push_back(&descriptors_.emplace_back());
  Borrowed& borrowed = *unused_.back();
  unused_.pop_back();
  const auto& [slab_end, slab] = *slabs_.upper_bound(terms.block.begin);
  borrowed.block.bytes = terms.block.bytes();
  borrowed.block.extent =
      Range::of(slab.here.end - (slab_end - terms.block.begin), terms.block.bytes());
  borrowed.block.born = now;
  borrowed.at_owner = terms.block;
  borrowed.space = terms.space;
  borrowed.slot = terms.entry.slot;
  borrowed.serial.store(terms.entry.serial, std::memory_order_release);
  blocks_.assign(units_of(terms.block), &borrowed);
}

void Mirror::remove(Borrowed& borrowed) {
  blocks_.assign(units_of(borrowed.at_owner), nullptr);
  unused_.push_back(&borrowed);
}

void Mirror::map(const LoanTerms& terms, Range slab, const gpu::SlabHandle& handle) {
  if (has_mapped(slab)) return;
  gpu::Space space = terms.space;
  if (space.kind == gpu::Space::Kind::device) space.index = gpu_;
  const Range original = terms.reservation;
  if ((original.bytes() > 0) != (backend_.granule(space) > 0)) {
    fail(APSE_ERR_UNSUPPORTED, "one locale's slabs are plain, and the other's are not");
  }
  Address at = 0;
  // A block may span slabs, so they must lie as they do at the owner.
  if (original.bytes() > 0) {
    if (!reservations_.contains(original.end)) {
      const Range here = Range::of(backend_.reserve(space, original.bytes()), original.bytes());
      reservations_[original.end] = {space, here};
    }
    at = reservations_[original.end].here.begin + (slab.begin - original.begin);
  }
  const Range here = backend_.import_slab(space, handle, at);
  slabs_[slab.end] = {space, here};
}

void Mirror::unmap(Range slab) {
  if (const auto gone = slabs_.extract(slab.end)) {
    backend_.close_slab(gone.mapped().space, gone.mapped().here);
  }
}

void Mirror::clear() noexcept {
  for (const auto& slab : std::exchange(slabs_, {})) {
    ignore_failure([&] { backend_.close_slab(slab.second.space, slab.second.here); });
  }
  for (const auto& range : std::exchange(reservations_, {})) {
    ignore_failure([&] { backend_.release(range.second.space, range.second.here); });
  }
}

}  // namespace apse::impl
