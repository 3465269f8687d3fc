// How small parcels of arguments reach a GPU.
#pragma once

#include <cstddef>
#include <vector>

#include "runtime/algorithm/workspace.hpp"
#include "runtime/launch/parcel.hpp"

namespace apse::impl {

/// Each of a task's streams has a page-locked buffer in which parcels take turns, and one device
/// block in which they all land, kept apart by the stream's order. The pools hear of these uses
/// only when a buffer is given up, so a launch takes no lock.
class ArgumentRing {
 public:
  explicit ArgumentRing(const AlgorithmContext& context) : context_{context} {}

  [[nodiscard]] static bool takes(const Parcel& parcel) {
    return parcel.needs().bytes <= kLandingBytes && parcel.needs().alignment <= kAlignment;
  }

  /// Queues the copy on the line's stream for `gpu`, and returns where it lands.
  Block& send(int gpu, const Parcel& parcel);
  /// The kernel that reads it is queued.
  void read_by(Stamp launch) { lanes_.back().last_use = launch; }

  void release();

 private:
  static constexpr std::size_t kLandingBytes = 16 * KiB;
  static constexpr std::size_t kAlignment = 4 * KiB;
  static constexpr std::size_t kSlotsBytes = 128 * KiB;

  /// Only the application's streams, which come and go, make a task use so many.
  static constexpr std::size_t kMostLanes = 256;

  struct Lane {
    Stamp last_use;  ///< Of both buffers.
    Allocator::Buffer landing;
    Allocator::Buffer slots{};
    std::size_t slots_used = 0;

    void give_up(Allocator::Buffer& buffer) const;
  };

  Lane& lane_for(Stream& stream);

  const AlgorithmContext& context_;
  std::vector<Lane> lanes_;  ///< The latest is last.
};

}  // namespace apse::impl
