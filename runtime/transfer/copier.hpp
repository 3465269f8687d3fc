// Picks the route of each copy, and keeps it in order with the task's other work.
#pragma once

#include <cstddef>
#include <span>

#include "base/workers.hpp"
#include "gpu/backend.hpp"
#include "runtime/memory/allocator.hpp"
#include "runtime/memory/pools.hpp"
#include "runtime/task/timeline.hpp"
#include "runtime/topology/staging_teams.hpp"

namespace apse::impl {

/// One task's. The two ends of a copy have the same size, which is not 0.
class Copier {
 public:
  Copier(gpu::Backend& backend, const Pools& pools, Workers& workers,
         const StagingTeams& staging_teams, Timeline& timeline, Allocator& allocator)
      : backend_{backend},
        pools_{pools},
        workers_{workers},
        staging_teams_{staging_teams},
        timeline_{timeline},
        allocator_{allocator} {}

  /// Returns once queued, and borrows whichever ends are device or page-locked memory.
  void copy(const Located& dst, const Located& src);
  /// Returns once `src` may be reused.
  void put(const Located& dst, const Located& src);
  /// Returns once `dst` has the data.
  void get(const Located& dst, const Located& src);
  /// `dst` is a whole number of elements.
  void fill(const Located& dst, std::span<const std::byte> element);

  /// Waits for the copies of any task that the CPU would race.
  void wait_for_host_access(const Located& memory, Access access);

  /// Gives back the buffer that small uploads share.
  void release_buffers() { outbox_.reset(); }

 private:
  Stamp queue(const Located& dst, const Located& src);
  void queue_for_user(const Located& dst, const Located& src);
  void follow_uses(const Located& memory, Access accesses);
  void follow_conflicts(const Located& dst, const Located& src);

  bool queue_between_pinned(const Located& dst, const Located& src);
  void copy_on_host(const Located& dst, const Located& src);
  static void move_bytes(Workers& team, Address dst, Address src, std::size_t bytes);
  void upload(const Located& dst, Address src);
  void upload_in_chunks(const Located& dst, Address src);
  void download(Address dst, const Located& src);
  void copy_between_devices(const Located& dst, const Located& src);
  Allocator::Buffer scratch_if_any(int gpu, std::size_t bytes);
  void copy_through(Block& buffer, const Located& dst, const Located& src);

  void fill_on_host(const Located& dst, std::span<const std::byte> element);
  bool fill_with_words(const Located& dst, std::span<const std::byte> element);

  gpu::Backend& backend_;
  const Pools& pools_;
  Workers& workers_;
  const StagingTeams& staging_teams_;
  Timeline& timeline_;
  Allocator& allocator_;
  Allocator::Buffer outbox_;
  std::size_t outbox_used_ = 0;
  StampSet conflicts_;  ///< Kept between calls only for its storage.
};

}  // namespace apse::impl
