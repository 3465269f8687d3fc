// Picks the route of each copy, and keeps it in order with the task's other work.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>

#include "base/workers.hpp"
#include "gpu/backend.hpp"
#include "runtime/memory/allocator.hpp"
#include "runtime/memory/pools.hpp"
#include "runtime/task/timeline.hpp"
#include "runtime/topology/staging_teams.hpp"
#include "runtime/transfer/box_walk.hpp"
#include "runtime/transfer/pack_kernel.hpp"
#include "runtime/transfer/pipeline.hpp"

namespace apse::impl {

/// One task's. The two ends of a copy have the same size, which is not 0.
class Copier {
 public:
  Copier(gpu::Backend& backend, const Pools& pools, Workers& workers,
         const StagingTeams& staging_teams, const PackKernel& pack_kernel, Timeline& timeline,
         Allocator& allocator)
      : backend_{backend},
        pools_{pools},
        workers_{workers},
        staging_teams_{staging_teams},
        pack_kernel_{pack_kernel},
        timeline_{timeline},
        allocator_{allocator} {}

  /// Returns once queued, and borrows whichever ends are device or page-locked memory.
  void copy(const Located& dst, const Located& src);
  /// copy() for a box. `dst` and `src` are the hulls of its ends, whose sizes may differ.
  void copy_box(const Located& dst, const Located& src, const Box& given);
  /// Returns once `src` may be reused.
  void put(const Located& dst, const Located& src);
  /// Returns once `dst` has the data.
  void get(const Located& dst, const Located& src);
  /// `dst` is a whole number of elements.
  void fill(const Located& dst, std::span<const std::byte> element);

  /// Copies between `hull`, that of a box's `end`, and a page-locked buffer that stands for the
  /// other end from `offset` in the walk on. A GPU's copy is queued, and gives its stamp. The CPU's
  /// is done at once, and waits for nothing.
  std::optional<Stamp> copy_chunk(const Located& hull, const Box& box, End end,
                                  const Located& buffer, std::size_t offset);

  /// Waits for the copies of any task that the CPU would race.
  void wait_for_host_access(const Located& memory, Access access);
  /// Makes the line follow the copies of any task that use `memory` in these ways.
  void follow_uses(const Located& memory, Access accesses);

  /// Whether a copy would keep the CPU waiting or busy for more than a moment.
  [[nodiscard]] static bool occupies_the_cpu(const Located& dst, const Located& src,
                                             std::size_t bytes);

  /// Gives back the buffer that small uploads share.
  void release_buffers() {
    outbox_.reset();
    small_puts_ = {};
  }

 private:
  /// Up to this size, copying the source aside is quicker than waiting for the transfer.
  static constexpr std::size_t kOutboxBytes = 64 * KiB;
  /// A put up to this size waits for neighbours: its bytes cost less than a call to the driver.
  static constexpr std::size_t kSmallPutBytes = KiB;

  /// The latest run of them. Its bytes are the last in the outbox.
  struct SmallPuts {
    Stamp stamp;
    const Block* block = nullptr;
  };

  /// The GPU whose stream carries a transfer.
  [[nodiscard]] int carrier(const Located& dst, const Located& src) const;
  template <class Transfer>
  Stamp submit(const Located& dst, const Located& src, Transfer transfer);
  Stamp queue(const Located& dst, const Located& src);
  void queue_for_user(const Located& dst, const Located& src);
  void follow_conflicts(const Located& dst, const Located& src);

  Pipeline pipeline(int gpu, std::size_t bytes) {
    return {timeline_, allocator_, pools_.staging_near(gpu), bytes};
  }
  /// Gives Pipeline::upload()'s step its buffers: for a small upload, one slot of the outbox.
  template <class Step>
  void stage_upload(int gpu, std::size_t bytes, Step fill_and_queue) {
    if (bytes <= kOutboxBytes) {
      fill_and_queue(outbox_slot(gpu, bytes), 0);
    } else {
      pipeline(gpu, bytes).upload(fill_and_queue);
    }
  }

  Located outbox_slot(int gpu, std::size_t bytes);
  void put_small(const Located& dst, Address src);
  bool join_small_puts(const Located& dst, Address src);

  std::optional<int> gpu_to_relay(const Located& dst, const Located& src);
  bool queue_between_pinned(const Located& dst, const Located& src);
  void wait_to_copy_on_host(const Located& dst, const Located& src);
  void copy_on_host(const Located& dst, const Located& src);
  static void move_bytes(Workers& team, Address dst, Address src, std::size_t bytes,
                         Stores stores = Stores::cached);
  void upload(const Located& dst, Address src);
  void download(Address dst, const Located& src);
  void copy_between_devices(const Located& dst, const Located& src);
  Allocator::Buffer scratch_if_any(int gpu, std::size_t bytes);
  void copy_through(Block& buffer, const Located& dst, const Located& src);

  Stamp queue_slice(const Located& dst, const Located& src, const Box& box, Slice slice);
  void upload_box(const Located& dst, const Box& box);
  void download_box(const Located& src, const Box& box);
  void copy_box_on_host(const Located& dst, const Located& src, const Box& box);
  void copy_box_between_devices(const Located& dst, const Located& src, const Box& box);
  void copy_box_through(Block& buffer, const Located& dst, const Located& src, const Box& box);
  void copy_box_through_temporary(const Located& dst, const Located& src, const Box& box);

  void fill_on_host(const Located& dst, std::span<const std::byte> element);
  bool fill_with_words(const Located& dst, std::span<const std::byte> element);

  gpu::Backend& backend_;
  const Pools& pools_;
  Workers& workers_;
  const StagingTeams& staging_teams_;
  const PackKernel& pack_kernel_;
  Timeline& timeline_;
  Allocator& allocator_;
  Allocator::Buffer outbox_;
  std::size_t outbox_used_ = 0;
  SmallPuts small_puts_;
  StampSet conflicts_;  ///< Kept between calls only for its storage.
};

/// Queues `transfer(gpu::Stream, gpu::Direction)` and stamps both blocks. At least one end is on a
/// device; a host end is page-locked.
template <class Transfer>
Stamp Copier::submit(const Located& dst, const Located& src, Transfer transfer) {
  // Its allocator may have taken a device block early, counting on the order of its own stream.
  follow_uses(dst, Access::former);
  follow_uses(src, Access::former);

  const gpu::Direction direction = !src.on_device()   ? gpu::Direction::to_device
                                   : !dst.on_device() ? gpu::Direction::to_host
                                                      : gpu::Direction::on_device;
  const bool is_brief = direction != gpu::Direction::on_device &&
                        std::max(dst.range.bytes(), src.range.bytes()) <= 256 * KiB;
  const Stamp stamp = timeline_.submit(carrier(dst, src), is_brief ? Work::brief_copy : Work::copy,
                                       [&](gpu::Stream stream) { transfer(stream, direction); });
  src.block->uses.add(stamp, src.range, Access::read);
  dst.block->uses.add(stamp, dst.range, Access::write);
  return stamp;
}

}  // namespace apse::impl
