// The examples' kernels, launched without Apse.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "vendor/runtime.hpp"

namespace bench::scaling {

/// Queues `body(i)` for each i in [0, count), which is not empty. There is one for each kernel of
/// the two searches.
template <class Body>
void plain_launch(const vendor::Stream& stream, std::int64_t count, const Body& body);

/// A device array, and page-locked memory through which to fill and read it.
template <class T>
class Mirrored {
 public:
  explicit Mirrored(std::size_t size)
      : size_{size},
        host_{vendor::allocate_pinned(size * sizeof(T))},
        device_{vendor::allocate_device(size * sizeof(T))} {}

  [[nodiscard]] std::span<T> host() const { return {static_cast<T*>(host_.get()), size_}; }
  [[nodiscard]] T* device() const { return static_cast<T*>(device_.get()); }

  void queue_upload(std::size_t count, const vendor::Stream& stream) const {
    vendor::queue_upload(device(), host_.get(), count * sizeof(T), stream);
  }
  /// Returns with the data.
  [[nodiscard]] std::span<const T> download(std::size_t count, const vendor::Stream& stream) const {
    if (count > 0) vendor::download(host_.get(), device(), count * sizeof(T), stream);
    return host().first(count);
  }

 private:
  std::size_t size_;
  vendor::PinnedMemory host_;
  vendor::DeviceMemory device_;
};

}  // namespace bench::scaling
