// How small parcels of arguments reach a GPU.
#pragma once

#include <cstddef>

#include "runtime/algorithm/workspace.hpp"
#include "runtime/launch/parcel.hpp"

namespace apse::impl {

/// Parcels take turns in a page-locked buffer, and all land in one device block, which the order of
/// their stream keeps apart. The pools hear of these uses only when a buffer is given up, so a
/// launch takes no lock. One task's.
class ArgumentRing {
 public:
  explicit ArgumentRing(const AlgorithmContext& context) : context_{context} {}

  [[nodiscard]] static bool takes(const Parcel& parcel) {
    return parcel.needs().bytes <= kLandingBytes && parcel.needs().alignment <= kAlignment;
  }

  /// Queues the copy on the line's stream for `gpu`, and returns where it lands.
  Block& send(int gpu, const Parcel& parcel);
  /// The kernel that reads it is queued.
  void read_by(Stamp launch) { last_use_ = launch; }

  void release();

 private:
  static constexpr std::size_t kLandingBytes = 16 * KiB;
  static constexpr std::size_t kAlignment = 4 * KiB;
  static constexpr std::size_t kSlotsBytes = 128 * KiB;

  void give_up(Allocator::Buffer& buffer) const;

  const AlgorithmContext& context_;
  Allocator::Buffer slots_;
  std::size_t slots_used_ = 0;
  Allocator::Buffer landing_;
  Stamp last_use_;  ///< Of both buffers, which serve this one stream.
};

}  // namespace apse::impl
