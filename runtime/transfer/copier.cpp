#include "runtime/transfer/copier.hpp"

#include <algorithm>
#include <cstring>

#include "base/failure.hpp"
#include "runtime/transfer/pipeline.hpp"

namespace apse::impl {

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
  if (src.is_pinned()) timeline_.expect_not_recording("a put from page-locked memory");
  // The CPU may read the source now only if none of the task's kernels can be writing it.
  if (dst.on_device() && !src.on_device() && src.range.bytes() <= kOutboxBytes &&
      (!src.is_pinned() || timeline_.kernels_since(src.block->born).empty())) {
    wait_for_host_access(src, Access::read);
    follow_uses(dst, Access::any);
    return src.range.bytes() <= kSmallPutBytes ? put_small(dst, src.range.begin)
                                               : upload(dst, src.range.begin);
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

bool Copier::occupies_the_cpu(const Located& dst, const Located& src, std::size_t bytes) {
  if (dst.on_device()) return !src.on_device() && !src.is_pinned() && bytes > kOutboxBytes;
  return !src.on_device() || !dst.is_pinned();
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

int Copier::carrier(const Located& dst, const Located& src) const {
  const bool by_source =
      !dst.on_device() || (src.on_device() && timeline_.here() == src.space.index);
  return by_source ? src.space.index : dst.space.index;
}

Stamp Copier::queue(const Located& dst, const Located& src) {
  return submit(dst, src, [&](gpu::Stream stream, gpu::Direction direction) {
    backend_.copy(stream, dst.range.begin, src.range.begin, dst.range.bytes(), direction);
  });
}

void Copier::queue_for_user(const Located& dst, const Located& src) {
  queue(dst, src).stream->note_host_copy();
}

// Drivers copy between host ranges on the calling thread, so this would have to wait for the work
// that it follows. A trip through that work's GPU can be queued instead.
std::optional<int> Copier::gpu_to_relay(const Located& dst, const Located& src) {
  if (!dst.is_pinned() || !src.is_pinned()) return std::nullopt;
  follow_conflicts(dst, src);
  return timeline_.busy_gpu();
}

bool Copier::queue_between_pinned(const Located& dst, const Located& src) {
  const std::optional<int> gpu = gpu_to_relay(dst, src);
  if (!gpu) return false;
  const Allocator::Buffer buffer = scratch_if_any(*gpu, chunk_for(dst.range.bytes()));
  if (buffer) copy_through(*buffer, dst, src);
  return buffer != nullptr;
}

void Copier::wait_to_copy_on_host(const Located& dst, const Located& src) {
  timeline_.wait_for_line();
  wait_for_host_access(src, Access::read);
  wait_for_host_access(dst, Access::write);
}

void Copier::copy_on_host(const Located& dst, const Located& src) {
  wait_to_copy_on_host(dst, src);
  move_bytes(workers_, dst.range.begin, src.range.begin, dst.range.bytes());
}

void Copier::move_bytes(Workers& team, Address dst, Address src, std::size_t bytes, Stores stores) {
  if (bytes <= kOutboxBytes || Range::of(dst, bytes).overlaps(Range::of(src, bytes))) {
    std::memmove(pointer_to(dst), pointer_to(src), bytes);
  } else {
    move_slice(team, {dst, src, static_cast<std::int64_t>(bytes)}, {0, bytes}, stores);
  }
}

void Copier::upload(const Located& dst, Address src) {
  const int gpu = dst.space.index;
  stage_upload(gpu, dst.range.bytes(), [&](const Located& buffer, std::size_t offset) {
    move_bytes(staging_teams_.near(gpu), buffer.range.begin, src + offset, buffer.range.bytes(),
               Stores::streaming);
    return queue(dst.part(offset, buffer.range.bytes()), buffer);
  });
}

void Copier::download(Address dst, const Located& src) {
  const int gpu = src.space.index;
  pipeline(gpu, src.range.bytes())
      .download(
          [&](const Located& buffer, std::size_t offset) {
            return queue(buffer, src.part(offset, buffer.range.bytes()));
          },
          [&](const Located& buffer, std::size_t offset) {
            move_bytes(staging_teams_.near(gpu), dst + offset, buffer.range.begin,
                       buffer.range.bytes());
          });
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
  const std::size_t chunk = chunk_for(dst.range.bytes());
  Allocator::Buffer buffer = overlap ? scratch_if_any(to, chunk) : nullptr;
  if (!buffer) buffer = allocator_.buffer(pools_.staging_near(to), chunk);
  copy_through(*buffer, dst, src);
}

// Even a card with no byte to spare must not stop a copy.
Allocator::Buffer Copier::scratch_if_any(int gpu, std::size_t bytes) {
  try {
    return allocator_.buffer(pools_.scratch(gpu), bytes);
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
