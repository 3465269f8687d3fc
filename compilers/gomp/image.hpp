// A program's device code, linked and loaded for one device.
#pragma once

#include <apse/image.h>

#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "compilers/gomp/libgomp.hpp"

namespace apse::gomp {

inline constexpr unsigned kWarpThreads = 32;

// Make and call these within Queue::submit(), since they act where the task is.

/// The kernel of a `target`, `parallel`, `kernels` or `serial` construct. Thread-safe.
class Region {
 public:
  Region(apse_image* image, const EmbeddedImage::Kernel& description, apse_place where);

  /// How many such blocks the device runs at once.
  unsigned resident_blocks(unsigned block_threads);

  const EmbeddedImage::Kernel& embedded;
  const apse_place gpu;
  apse_kernel* const kernel;
  const unsigned max_block_threads;

 private:
  std::mutex mutex_;
  unsigned known_block_threads_ = 0;
  unsigned known_resident_blocks_ = 0;
};

/// Each device has its own, even on one card, since each needs its own global variables.
class Image {
 public:
  Image(const EmbeddedImage& embedded, apse_place gpu);

  /// Each Region, each variable, and last the variable for the device's number, if there is one.
  [[nodiscard]] const std::vector<AddressRange>& table() const { return table_; }

 private:
  std::unique_ptr<apse_image, decltype(&apse_image_unload)> image_;
  std::deque<Region> regions_;
  std::vector<AddressRange> table_;
};

}  // namespace apse::gomp
