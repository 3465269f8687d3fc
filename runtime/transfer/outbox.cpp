// How a Copier sends small uploads.
#include <algorithm>
#include <cstring>

#include "runtime/transfer/copier.hpp"

namespace apse::impl {
namespace {

/// A run grows downwards by moving its bytes, so it must stay short.
constexpr std::size_t kMostBytesToShift = 4 * KiB;

}  // namespace

// Small uploads share one buffer, so that a run of them needs no allocation and no event each.
Located Copier::outbox_slot(int gpu, std::size_t bytes) {
  small_puts_ = {};
  if (!outbox_ || outbox_used_ + bytes > kOutboxBytes) {
    outbox_.reset();
    outbox_ = allocator_.buffer(pools_.staging_near(gpu), kOutboxBytes);
    outbox_used_ = 0;
  }
  const Located slot = Located::in(*outbox_).part(outbox_used_, bytes);
  outbox_used_ += round_up(bytes, 16);
  return slot;
}

void Copier::put_small(const Located& dst, Address src) {
  if (!join_small_puts(dst, src)) {
    const int gpu = dst.space.index;
    const Located slot = outbox_slot(gpu, dst.range.bytes());
    std::memcpy(pointer_to(slot.range.begin), pointer_to(src), slot.range.bytes());
    small_puts_ = {timeline_.hold(gpu, {&backend_, dst.range, slot.range.begin}), dst.block};
    outbox_->uses.add(small_puts_.stamp, slot.range, Access::read);
  }
  dst.block->uses.add(small_puts_.stamp, dst.range, Access::write);
}

bool Copier::join_small_puts(const Located& dst, Address src) {
  if (small_puts_.block != dst.block || !timeline_.is_latest(small_puts_.stamp)) return false;
  return small_puts_.stamp.stream->amend([&](Upload& run) {
    const Range more = dst.range;
    const Range both{std::min(run.dst.begin, more.begin), std::max(run.dst.end, more.end)};
    const std::size_t used = run.src - outbox_->address() + both.bytes();
    const std::size_t shift = run.dst.begin - both.begin;
    if (more.begin > run.dst.end || more.end < run.dst.begin || used > kOutboxBytes ||
        (shift > 0 && run.dst.bytes() > kMostBytesToShift)) {
      return false;
    }
    if (shift > 0) std::memmove(pointer_to(run.src + shift), pointer_to(run.src), run.dst.bytes());
    std::memcpy(pointer_to(run.src + (more.begin - both.begin)), pointer_to(src), more.bytes());
    run.dst = both;
    outbox_used_ = round_up(used, 16);
    return true;
  });
}

}  // namespace apse::impl
