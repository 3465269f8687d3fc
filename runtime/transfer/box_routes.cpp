// Copier::copy_box.
#include <algorithm>
#include <memory>
#include <optional>

#include "base/first_failure.hpp"
#include "runtime/transfer/box_walk.hpp"
#include "runtime/transfer/copier.hpp"
#include "runtime/transfer/pipeline.hpp"

namespace apse::impl {
namespace {

/// A copy engine spends up to 4 ns on each run. From this width it still fills the link, which a
/// kernel does not quite.
constexpr std::int64_t kWideRunBytes = 512;

/// A chunk of a box, in a buffer.
struct Chunk {
  Chunk(const Located& buffer, std::size_t offset)
      : slice{offset, buffer.range.bytes()}, origin{buffer.range.begin - offset} {}

  Slice slice;
  Address origin;  ///< Where the walk would start if the buffer held all of it.
};

bool moves_nothing(const Box& box) {
  return box.dst == box.src && std::ranges::all_of(box.dimensions(), [](const Dimension& each) {
           return each.dst_stride == each.src_stride;
         });
}

Located within(const Located& hull, Address begin, std::size_t bytes) {
  return hull.part(begin - hull.range.begin, bytes);
}

/// Whether the driver has a 2-D copy for such runs.
bool are_pitched(const Dimension& steps, std::int64_t run_bytes, gpu::Direction direction) {
  return direction != gpu::Direction::on_device && steps.count > 1 &&
         std::min(steps.dst_stride, steps.src_stride) >= run_bytes;
}

bool suits_copy_engines(const Box& box, gpu::Direction direction) {
  return box.rank == 0 || (box.rank == 1 && box.run_bytes >= kWideRunBytes &&
                           are_pitched(box.all_dimensions[0], box.run_bytes, direction));
}

void queue_row(gpu::Backend& backend, gpu::Stream stream, const Row& row,
               gpu::Direction direction) {
  if (are_pitched(row.steps, static_cast<std::int64_t>(row.run_bytes), direction)) {
    const gpu::Rows rows{row.dst,       static_cast<std::size_t>(row.steps.dst_stride),
                         row.src,       static_cast<std::size_t>(row.steps.src_stride),
                         row.run_bytes, static_cast<std::size_t>(row.steps.count)};
    if (backend.copy_rows(stream, rows, direction)) return;
  }
  row.for_each_run(
      [&](Address dst, Address src) { backend.copy(stream, dst, src, row.run_bytes, direction); });
}

}  // namespace

void Copier::copy_box(const Located& dst, const Located& src, const Box& given) {
  // Scattered accesses cost least in a GPU's own memory, so the walk follows the other end.
  const bool source_is_far =
      dst.on_device() && src.space != dst.space && carrier(dst, src) == dst.space.index;
  const Box box = simplified(given, source_is_far ? End::src : End::dst);
  const Slice whole{0, box.bytes()};

  if (box.rank == 0) {
    copy(within(dst, box.dst, whole.bytes), within(src, box.src, whole.bytes));
  } else if (dst.range.overlaps(src.range)) {
    if (!moves_nothing(box)) copy_box_through_temporary(dst, src, box);
  } else if (!dst.on_device() && !src.on_device()) {
    copy_box_on_host(dst, src, box);
  } else if (dst.on_device() && src.on_device()) {
    copy_box_between_devices(dst, src, box);
  } else if (dst.is_pinned() || src.is_pinned()) {
    queue_slice(dst, src, box, whole).stream->note_host_copy();
  } else if (dst.on_device()) {
    upload_box(dst, box);
  } else {
    download_box(src, box);
  }
}

// One operation of the stream. At least one end is on a device; a host end is page-locked.
Stamp Copier::queue_slice(const Located& dst, const Located& src, const Box& box, Slice slice) {
  // If the driver refuses a row, the blocks must still learn of those before it.
  FirstFailure refusal;
  const Stamp stamp = submit(dst, src, [&](gpu::Stream stream, gpu::Direction direction) {
    if (pack_kernel_.runs_on(stream.gpu) && !suits_copy_engines(box, direction)) {
      return pack_kernel_.launch(stream, box, slice, direction);
    }
    refusal.attempt([&] {
      for (BoxWalk walk{box, slice}; !walk.is_done();)
        queue_row(backend_, stream, walk.next(), direction);
    });
  });
  refusal.rethrow();
  return stamp;
}

std::optional<Stamp> Copier::copy_chunk(const Located& hull, const Box& box, End end,
                                        const Located& buffer, std::size_t offset) {
  const Chunk chunk{buffer, offset};
  const Box half = end == End::src ? packing(box, chunk.origin) : unpacking(box, chunk.origin);
  if (hull.on_device()) {
    return end == End::src ? queue_slice(buffer, hull, half, chunk.slice)
                           : queue_slice(hull, buffer, half, chunk.slice);
  }
  move_slice(workers_, half, chunk.slice);
  return std::nullopt;
}

void Copier::upload_box(const Located& dst, const Box& box) {
  const int gpu = dst.space.index;
  stage_upload(gpu, box.bytes(), [&](const Located& buffer, std::size_t offset) {
    const Chunk chunk{buffer, offset};
    move_slice(staging_teams_.near(gpu), packing(box, chunk.origin), chunk.slice,
               Stores::streaming);
    return queue_slice(dst, buffer, unpacking(box, chunk.origin), chunk.slice);
  });
}

void Copier::download_box(const Located& src, const Box& box) {
  const int gpu = src.space.index;
  pipeline(gpu, box.bytes())
      .download(
          [&](const Located& buffer, std::size_t offset) {
            const Chunk chunk{buffer, offset};
            return queue_slice(buffer, src, packing(box, chunk.origin), chunk.slice);
          },
          [&](const Located& buffer, std::size_t offset) {
            const Chunk chunk{buffer, offset};
            move_slice(staging_teams_.near(gpu), unpacking(box, chunk.origin), chunk.slice);
          });
}

void Copier::copy_box_on_host(const Located& dst, const Located& src, const Box& box) {
  if (const std::optional<int> gpu = gpu_to_relay(dst, src)) {
    const Allocator::Buffer buffer = scratch_if_any(*gpu, chunk_for(box.bytes()));
    if (buffer) return copy_box_through(*buffer, dst, src, box);
  }
  wait_to_copy_on_host(dst, src);
  move_slice(workers_, box, {0, box.bytes()});
}

void Copier::copy_box_between_devices(const Located& dst, const Located& src, const Box& box) {
  if (pools_.are_peers(dst.space.index, src.space.index)) {
    queue_slice(dst, src, box, {0, box.bytes()});
  } else {
    Pool& staging = pools_.staging_near(dst.space.index);
    copy_box_through(*allocator_.buffer(staging, chunk_for(box.bytes())), dst, src, box);
  }
}

// The line's order keeps the chunks from overtaking each other in the one buffer.
void Copier::copy_box_through(Block& buffer, const Located& dst, const Located& src,
                              const Box& box) {
  const std::size_t total = box.bytes();
  for (std::size_t offset = 0; offset < total; offset += buffer.bytes) {
    const Located between = Located::in(buffer).part(0, std::min(buffer.bytes, total - offset));
    const Chunk chunk{between, offset};
    queue_slice(between, src, packing(box, chunk.origin), chunk.slice);
    queue_slice(dst, between, unpacking(box, chunk.origin), chunk.slice);
  }
}

// No order of chunks is safe for every box, so the temporary holds all of it.
void Copier::copy_box_through_temporary(const Located& dst, const Located& src, const Box& box) {
  const auto copy_by_way_of = [&](const Located& temporary) {
    copy_box(temporary, src, packing(box, temporary.range.begin));
    copy_box(dst, temporary, unpacking(box, temporary.range.begin));
  };
  if (const std::optional<int> gpu = dst.on_device() ? dst.space.index : gpu_to_relay(dst, src)) {
    const Allocator::Buffer scratch = scratch_if_any(*gpu, box.bytes());
    if (scratch) return copy_by_way_of(Located::in(*scratch).part(0, box.bytes()));
  }
  // NOLINTNEXTLINE(*-avoid-c-arrays): a vector would clear it first
  const auto memory = std::make_unique_for_overwrite<std::byte[]>(box.bytes());
  copy_by_way_of(Located::ordinary(Range::of(address_of(memory.get()), box.bytes())));
}

}  // namespace apse::impl
