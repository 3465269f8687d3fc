// The grids that an author of plain kernels might choose.
#pragma once

#include <cstdint>

#include "vendor/runtime.hpp"

namespace bench::shapes {

inline constexpr int kThreads = 256;

template <int kPoints, class Body>
__global__ void along_a_line(std::int64_t count, Body body) {
  const std::int64_t first = std::int64_t{blockIdx.x} * kThreads * kPoints + threadIdx.x;
  if (first + kThreads * (kPoints - 1) < count) {
#pragma unroll
    for (int k = 0; k < kPoints; ++k) body(first + kThreads * k);
  } else {
    for (std::int64_t i = first; i < count; i += kThreads) body(i);
  }
}

template <int kPoints, class Body>
void launch_line(const vendor::Stream& stream, std::int64_t count, const Body& body) {
  const auto blocks = static_cast<unsigned>((count - 1) / (kThreads * kPoints) + 1);
  along_a_line<kPoints><<<blocks, kThreads, 0, stream.get()>>>(count, body);
  vendor::check_launch();
}

/// `to[i] = change(from[i])`, for the 16 bytes of one pack.
template <class T, class Change>
struct InPacks {
  static constexpr int kSize = 16 / sizeof(T);
  struct alignas(16) Pack {
    T values[kSize];  // NOLINT(*-c-arrays): device code cannot index a std::array
  };

  T* to;
  const T* from;
  std::int64_t count;

  [[nodiscard]] std::int64_t packs() const { return (count - 1) / kSize + 1; }
  __device__ void operator()(std::int64_t number) const {
    if ((number + 1) * kSize > count) {
      for (std::int64_t i = number * kSize; i < count; ++i) to[i] = Change{}(from[i]);
      return;
    }
    Pack pack = reinterpret_cast<const Pack*>(from)[number];
    for (T& value : pack.values) value = Change{}(value);
    reinterpret_cast<Pack*>(to)[number] = pack;
  }
};

inline constexpr int kTileWidth = 32;
inline constexpr int kTileHeight = kThreads / kTileWidth;

template <int kPlanes, class Body>
__global__ void inside_a_cube(int side, Body body) {
  const int k = static_cast<int>(blockIdx.x * kTileWidth + threadIdx.x) + 1;
  const int j = static_cast<int>(blockIdx.y * kTileHeight + threadIdx.y) + 1;
  const int first = static_cast<int>(blockIdx.z) * kPlanes + 1;
  if (k >= side - 1 || j >= side - 1) return;
#pragma unroll
  for (int i = first; i < first + kPlanes; ++i) {
    if (i < side - 1) body(i, j, k);
  }
}

/// All points but those of the faces.
template <int kPlanes, class Body>
void launch_cube(const vendor::Stream& stream, int side, const Body& body) {
  const auto blocks = [&](int each) { return static_cast<unsigned>((side - 3) / each + 1); };
  inside_a_cube<kPlanes><<<dim3(blocks(kTileWidth), blocks(kTileHeight), blocks(kPlanes)),
                           dim3(kTileWidth, kTileHeight), 0, stream.get()>>>(side, body);
  vendor::check_launch();
}

}  // namespace bench::shapes
