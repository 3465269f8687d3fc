// Thrust's algorithms and vectors on Apse's streams and pools. For nvcc, on the CUDA back end.
#pragma once

#include <apse/info.h>
#include <apse/memory.h>
#include <apse/stream.h>
#include <thrust/device_ptr.h>
#include <thrust/device_reference.h>
#include <thrust/system/cuda/execution_policy.h>

#include <apse/detail/buffer.hpp>
#include <apse/detail/region.hpp>
#include <apse/error.hpp>
#include <apse/event.hpp>
#include <apse/place.hpp>

#include <cstddef>
#include <cstdint>
#include <string>

namespace apse {
namespace detail {

inline place gpu_for_thrust() {
  const place where = here();
  if (where.is_host() || apse_active_backend() != APSE_BACKEND_CUDA) {
    throw error{APSE_ERR_UNSUPPORTED,
                "Thrust needs a task that is on a GPU of the CUDA back end, and this one is on " +
                    to_string(where) + (where.is_gpu() ? " of another" : "")};
  }
  return where;
}

/// Thrust's temporaries, which are used on the task's stream alone and so need no wait.
class thrust_scratch {
 public:
  using value_type = char;

  explicit thrust_scratch(place gpu) : gpu_{gpu} {}

  [[nodiscard]] char* allocate(std::size_t bytes) const {
    return reinterpret_cast<char*>(buffer::allocate(gpu_, bytes, 1).addr);
  }
  void deallocate(char* block, std::size_t /*bytes*/) const {
    static_cast<void>(apse_free({gpu_, reinterpret_cast<std::uint64_t>(block)}));
  }

 private:
  place gpu_;
};

}  // namespace detail

/// Runs an algorithm in this task's order, on the GPU where the task is, with temporaries from that
/// GPU's pool: `thrust::sort(apse::thrust_policy(), v.begin(), v.end())`. The algorithm waits only
/// if it returns a value. Take a new policy for each call; with several cards, Thrust also needs
/// `cudaSetDevice` to name this one.
[[nodiscard]] inline auto thrust_policy() {
  const place gpu = detail::gpu_for_thrust();
  void* stream = nullptr;
  check(apse_get_stream(gpu, &stream));
  return thrust::cuda::par_nosync(detail::thrust_scratch{gpu})
      .on(static_cast<cudaStream_t>(stream));
}

/// For a `thrust::device_vector` in the pool of the GPU where it is made.
template <class T>
class thrust_allocator {
 public:
  using value_type = T;
  using pointer = thrust::device_ptr<T>;
  using const_pointer = thrust::device_ptr<const T>;
  using reference = thrust::device_reference<T>;
  using const_reference = thrust::device_reference<const T>;

  thrust_allocator() : gpu_{detail::gpu_for_thrust()} {}
  template <class U>
  thrust_allocator(const thrust_allocator<U>& other)  // NOLINT(*-explicit-*): as allocators must
      : gpu_{other.where()} {}

  /// A vector fills its elements on CUDA's default stream, so this waits for the task's earlier
  /// operations, which may still be using a recycled block.
  [[nodiscard]] pointer allocate(std::size_t count) const {
    const std::size_t bytes =
        detail::checked_bytes<1>(range{static_cast<std::int64_t>(count)}, sizeof(T));
    const apse_ptr block = detail::buffer::allocate(gpu_, bytes, alignof(T));
    event::record().wait();
    return pointer{reinterpret_cast<T*>(block.addr)};
  }
  void deallocate(pointer block, std::size_t /*count*/) const {
    static_cast<void>(apse_free({gpu_, reinterpret_cast<std::uint64_t>(block.get())}));
  }

  [[nodiscard]] place where() const { return gpu_; }
  friend bool operator==(const thrust_allocator&, const thrust_allocator&) = default;

 private:
  place gpu_;
};

}  // namespace apse
