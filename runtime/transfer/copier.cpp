#include "runtime/transfer/copier.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <functional>

#include "base/failure.hpp"

namespace apse::impl {
namespace {

/// Up to this size, copying the source aside is quicker than waiting for the transfer.
constexpr std::size_t kOutboxBytes = 64 * KiB;
constexpr std::size_t kLargestChunk = 8 * MiB;
/// What one thread copies at a time.
constexpr std::size_t kPieceBytes = 256 * KiB;

std::size_t chunk_for(std::size_t bytes) { return std::min(std::bit_ceil(bytes), kLargestChunk); }

/// Cuts a transfer into chunks that take turns in a few buffers, so that the CPU works on one while
/// others are on the link.
class Pipeline {
 public:
  static constexpr std::size_t kDepth = 3;

  struct Stage {
    Allocator::Buffer buffer;
    Stamp transfer;
  };

  Pipeline(Allocator& allocator, Pool& staging, std::size_t bytes)
      : bytes_{bytes},
        chunk_bytes_{std::clamp(std::bit_floor(bytes / 4), kPieceBytes, kLargestChunk)} {
    for (std::size_t chunk = 0; chunk < std::min(chunks(), kDepth); ++chunk) {
      stages_[chunk].buffer =
          allocator.buffer(staging, std::min(chunk_bytes_, std::bit_ceil(bytes)));
    }
  }

  [[nodiscard]] std::size_t chunks() const { return (bytes_ + chunk_bytes_ - 1) / chunk_bytes_; }
  [[nodiscard]] std::size_t offset(std::size_t chunk) const { return chunk * chunk_bytes_; }
  [[nodiscard]] std::size_t bytes(std::size_t chunk) const {
    return std::min(chunk_bytes_, bytes_ - offset(chunk));
  }
  [[nodiscard]] Located buffer(std::size_t chunk) const {
    return Located::in(*stages_[chunk % kDepth].buffer).part(0, bytes(chunk));
  }
  [[nodiscard]] Stamp transfer(std::size_t chunk) const { return stages_[chunk % kDepth].transfer; }

  void sent(std::size_t chunk, Stamp transfer) {
    stages_[chunk % kDepth].transfer = transfer;
    if (chunk + 1 < chunks()) transfer.stream->escape(transfer.count);
  }

 private:
  const std::size_t bytes_;
  const std::size_t chunk_bytes_;
  std::array<Stage, kDepth> stages_;
};

}  // namespace

void Copier::copy(const Located& dst, const Located& src) {
  if (dst.on_device() && src.on_device()) {
    copy_between_devices(dst, src);
  } else if (!dst.on_device() && !src.on_device()) {
    if (!queue_between_pinned(dst, src)) copy_on_host(dst, src);
  } else if (dst.is_pinned() || src.is_pinned()) {
    queue_for_user(dst, src);
  } else if (dst.on_device()) {
    upload(dst, src.range.begin);
  } else {
    download(dst.range.begin, src);
  }
}

void Copier::put(const Located& dst, const Located& src) {
  // The CPU may read the source now only if none of the task's kernels can be writing it.
  if (dst.on_device() && src.is_pinned() && src.range.bytes() <= kOutboxBytes &&
      timeline_.kernels_since(src.block->born).empty()) {
    wait_for_host_access(src, Access::read);
    follow_uses(dst, Access::any);
    return upload(dst, src.range.begin);
  }
  follow_conflicts(dst, src);
  copy(dst, src);
  if (src.is_pinned() || src.on_device()) timeline_.wait_for_line();
}

void Copier::get(const Located& dst, const Located& src) {
  follow_conflicts(dst, src);
  copy(dst, src);
  timeline_.wait_for_line();
}

void Copier::wait_for_host_access(const Located& memory, Access access) {
  if (memory.block == nullptr || !memory.block->uses.may_include(conflicting_with(access))) return;
  conflicts_.clear();
  memory.block->uses.collect(memory.range, conflicting_with(access), conflicts_);
  for (const Stamp stamp : conflicts_.all()) timeline_.wait(stamp);
  memory.block->uses.forget_finished();
}

void Copier::follow_uses(const Located& memory, Access accesses) {
  if (memory.block == nullptr || !memory.block->uses.may_include(accesses)) return;
  conflicts_.clear();
  memory.block->uses.collect(memory.range, accesses, conflicts_);
  for (const Stamp stamp : conflicts_.all()) timeline_.follow(stamp);
}

void Copier::follow_conflicts(const Located& dst, const Located& src) {
  follow_uses(dst, conflicting_with(Access::write));
  follow_uses(src, conflicting_with(Access::read));
}

// One transfer by the driver. At least one end is on a device; a host end is page-locked.
Stamp Copier::queue(const Located& dst, const Located& src) {
  // Its allocator may have taken a device block early, counting on the order of its own stream.
  follow_uses(dst, Access::former);
  follow_uses(src, Access::former);

  const gpu::Direction direction = !src.on_device()   ? gpu::Direction::to_device
                                   : !dst.on_device() ? gpu::Direction::to_host
                                                      : gpu::Direction::on_device;
  const bool by_source =
      direction == gpu::Direction::to_host ||
      (direction == gpu::Direction::on_device && timeline_.here() == src.space.index);
  const Stamp stamp = timeline_.submit(
      by_source ? src.space.index : dst.space.index, Work::copy, [&](gpu::Stream on) {
        backend_.copy(on, dst.range.begin, src.range.begin, dst.range.bytes(), direction);
      });
  src.block->uses.add(stamp, src.range, Access::read);
  dst.block->uses.add(stamp, dst.range, Access::write);
  return stamp;
}

void Copier::queue_for_user(const Located& dst, const Located& src) {
  queue(dst, src).stream->note_host_copy();
}

// Drivers copy between host ranges on the calling thread, so this would have to wait for the work
// that it follows. A trip through that work's GPU can be queued instead.
bool Copier::queue_between_pinned(const Located& dst, const Located& src) {
  if (!dst.is_pinned() || !src.is_pinned()) return false;
  follow_conflicts(dst, src);
  const std::optional<int> gpu = timeline_.busy_gpu();
  if (!gpu) return false;
  const Allocator::Buffer buffer = scratch_if_any(*gpu, dst.range.bytes());
  if (buffer) copy_through(*buffer, dst, src);
  return buffer != nullptr;
}

void Copier::copy_on_host(const Located& dst, const Located& src) {
  timeline_.wait_for_line();
  wait_for_host_access(src, Access::read);
  wait_for_host_access(dst, Access::write);
  move_bytes(workers_, dst.range.begin, src.range.begin, dst.range.bytes());
}

void Copier::move_bytes(Workers& team, Address dst, Address src, std::size_t bytes) {
  if (bytes <= 2 * kPieceBytes || Range::of(dst, bytes).overlaps(Range::of(src, bytes))) {
    std::memmove(pointer_to(dst), pointer_to(src), bytes);
    return;
  }
  const auto copy_pieces = [&](std::uint64_t first, std::uint64_t last) {
    const std::size_t offset = first * kPieceBytes;
    std::memcpy(pointer_to(dst + offset), pointer_to(src + offset),
                std::min(last * kPieceBytes, bytes) - offset);
  };
  team.run(round_up(bytes, kPieceBytes) / kPieceBytes, std::cref(copy_pieces));
}

// Small uploads share one buffer, so that a run of them needs no allocation and no event each.
void Copier::upload(const Located& dst, Address src) {
  const std::size_t bytes = dst.range.bytes();
  if (bytes > kOutboxBytes) return upload_in_chunks(dst, src);
  if (!outbox_ || outbox_used_ + bytes > kOutboxBytes) {
    outbox_.reset();
    outbox_ = allocator_.buffer(pools_.staging_near(dst.space.index), kOutboxBytes);
    outbox_used_ = 0;
  }
  const Located slot = Located::in(*outbox_).part(outbox_used_, bytes);
  outbox_used_ += round_up(bytes, 16);
  move_bytes(staging_teams_.near(dst.space.index), slot.range.begin, src, bytes);
  queue(dst, slot);
}

void Copier::upload_in_chunks(const Located& dst, Address src) {
  Pipeline pipeline{allocator_, pools_.staging_near(dst.space.index), dst.range.bytes()};
  for (std::size_t chunk = 0; chunk < pipeline.chunks(); ++chunk) {
    if (chunk >= Pipeline::kDepth) timeline_.wait(pipeline.transfer(chunk));
    const Located buffer = pipeline.buffer(chunk);
    move_bytes(staging_teams_.near(dst.space.index), buffer.range.begin,
               src + pipeline.offset(chunk), pipeline.bytes(chunk));
    pipeline.sent(chunk, queue(dst.part(pipeline.offset(chunk), pipeline.bytes(chunk)), buffer));
  }
}

void Copier::download(Address dst, const Located& src) {
  Pipeline pipeline{allocator_, pools_.staging_near(src.space.index), src.range.bytes()};
  for (std::size_t chunk = 0, asked = 0; chunk < pipeline.chunks(); ++chunk) {
    for (; asked < std::min(chunk + Pipeline::kDepth, pipeline.chunks()); ++asked) {
      const Located part = src.part(pipeline.offset(asked), pipeline.bytes(asked));
      pipeline.sent(asked, queue(pipeline.buffer(asked), part));
    }
    timeline_.wait(pipeline.transfer(chunk));
    move_bytes(staging_teams_.near(src.space.index), dst + pipeline.offset(chunk),
               pipeline.buffer(chunk).range.begin, pipeline.bytes(chunk));
  }
}

void Copier::copy_between_devices(const Located& dst, const Located& src) {
  const int to = dst.space.index;
  const int from = src.space.index;
  if (dst.range.begin == src.range.begin) return;
  const bool overlap = dst.range.overlaps(src.range);
  if (!overlap && pools_.are_peers(to, from)) {
    queue(dst, src);
    return;
  }
  Allocator::Buffer buffer = overlap ? scratch_if_any(to, dst.range.bytes()) : nullptr;
  if (!buffer) buffer = allocator_.buffer(pools_.staging_near(to), chunk_for(dst.range.bytes()));
  copy_through(*buffer, dst, src);
}

// Even a card with no byte to spare must not stop a copy.
Allocator::Buffer Copier::scratch_if_any(int gpu, std::size_t bytes) {
  try {
    return allocator_.buffer(pools_.scratch(gpu), chunk_for(bytes));
  } catch (const Failure& failure) {
    if (failure.status() != APSE_ERR_NO_MEMORY) throw;
    return nullptr;
  }
}

// The line's order keeps the chunks from overtaking each other in the one buffer.
void Copier::copy_through(Block& buffer, const Located& dst, const Located& src) {
  const std::size_t total = dst.range.bytes();
  const std::size_t chunk = buffer.bytes;
  const bool downwards = dst.range.begin > src.range.begin;
  for (std::size_t done = 0; done < total; done += chunk) {
    const std::size_t bytes = std::min(chunk, total - done);
    const std::size_t offset = downwards ? total - done - bytes : done;
    const Located between = Located::in(buffer).part(0, bytes);
    queue(between, src.part(offset, bytes));
    queue(dst.part(offset, bytes), between);
  }
}

}  // namespace apse::impl
