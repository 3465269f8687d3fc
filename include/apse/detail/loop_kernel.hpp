// Turns the body of a `forall` into a kernel: an entry point for the CPU, and one for the GPU if
// this compiler makes device code.
#pragma once

#include <apse/info.h>
#include <apse/launch.h>

#include <apse/detail/compiler.hpp>
#include <apse/detail/host_loop.hpp>
#include <apse/detail/type_name.hpp>
#include <apse/error.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <new>
#include <string>
#include <string_view>
#include <type_traits>

// One program may mix files built with and without a GPU compiler; their templates must not merge.
namespace apse::detail {
inline namespace APSE_DETAIL_COMPILER {

/// Every GPU takes 4 KiB of arguments. A larger body reaches its kernel through a pointer.
inline constexpr std::size_t most_body_bytes = 4096 - 256;
template <class Body>
inline constexpr bool is_large = sizeof(Body) > most_body_bytes;

template <class Body>
void cpu_loop(const apse_block* block, void* const* args) {
  const void* const body = is_large<Body> ? *static_cast<void* const*>(args[1]) : args[1];
  run_share(*block, *static_cast<const loop_bounds*>(args[0]), *static_cast<const Body*>(body));
}

#ifdef APSE_DETAIL_DEVICE_COMPILER
template <class Body>
__device__ __forceinline__ void stride_over_grid(loop_bounds bounds, const Body& body) {
  const std::uint64_t stride = std::uint64_t{gridDim.x} * blockDim.x;
  std::uint64_t offset = std::uint64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  // Only a loop too long for one grid comes round again, so unrolling would be pure overhead.
#pragma unroll 1
  for (; offset < bounds.count; offset += stride) body(bounds.at(offset));
}

template <class Body>
__global__ void device_loop(const loop_bounds bounds, const Body body) {
  stride_over_grid(bounds, body);
}

template <class Body>
__global__ void large_device_loop(const loop_bounds bounds, const Body* __restrict__ body) {
  stride_over_grid(bounds, *body);
}

// To nvcc a closure is a little smaller than to the host compiler, which makes the choice. So a
// body anywhere near the boundary gets both kernels.
template <class Body>
void* device_entry() {
  void* entry = nullptr;
  if constexpr (sizeof(Body) > most_body_bytes / 2)
    entry = reinterpret_cast<void*>(large_device_loop<Body>);
  if constexpr (!is_large<Body>) entry = reinterpret_cast<void*>(device_loop<Body>);
  return entry;
}

/// No trait tells a lambda from a functor, so this goes by how each compiler spells its type.
template <class Body>
constexpr bool is_lambda() {
  constexpr std::string_view name = name_of<Body>();
  constexpr bool for_nvcc = name.starts_with("lambda [");
  constexpr bool for_clang = name.starts_with("(lambda at ");
  constexpr bool for_gcc = name.ends_with(")>") && name.find("<lambda(") != std::string_view::npos;
  return for_nvcc || for_clang || for_gcc;
}

/// Functions, and the standard library's wrappers around them, are for hosts alone.
template <class Body>
constexpr bool is_users_class() {
  return std::is_class_v<Body> && !name_of<Body>().starts_with("std::");
}
#endif

#if defined(APSE_DETAIL_CUDA)
template <class Body>
constexpr bool has_device_code() {
  static_assert(!__nv_is_extended_device_lambda_closure_type(Body),
                "mark the lambda APSE_KERNEL, not __device__, so that it also runs without a GPU");
  return __nv_is_extended_host_device_lambda_closure_type(Body) ||
         (is_users_class<Body>() && !is_lambda<Body>());
}

/// Each statically linked CUDA runtime knows only its own kernels, so every binary needs its own.
[[gnu::visibility("hidden")]] inline void* find_device_code(void* global_function) {
  cudaKernel_t kernel = nullptr;
  if (cudaGetKernel(&kernel, static_cast<const void*>(global_function)) == cudaSuccess)
    return kernel;
  static_cast<void>(cudaGetLastError());
  return nullptr;
}
inline constexpr apse_backend device_backend = APSE_BACKEND_CUDA;
#elif defined(APSE_DETAIL_HIP)
// To hipcc every lambda is a device function, marked or not, so only what it captures can rule the
// GPU out. A captured reference does, and shows as a closure that has no standard layout.
template <class Body>
constexpr bool has_device_code() {
  return is_users_class<Body>() && std::is_trivially_copyable_v<Body> &&
         (std::is_standard_layout_v<Body> || !is_lambda<Body>());
}

inline void* find_device_code(void* global_function) { return global_function; }
inline constexpr apse_backend device_backend = APSE_BACKEND_HIP;
#endif

/// The kernel of one kind of loop. It is registered as the program starts, so that apse_init()
/// loads it and its first launch never waits for another task's kernel.
template <class Body>
class loop_kernel {
 public:
  static apse_kernel* get() {
    static_cast<void>(&registration_);
    apse_kernel* const kernel = kernel_.load(std::memory_order_acquire);
    return kernel != nullptr ? kernel : create();
  }

 private:
  // Static objects come and go in no fixed order, so get() never counts on this one.
  struct registration {
    registration() noexcept {
      try {
        get();
      } catch (const std::exception&) {  // NOLINT(*-empty-catch): the first launch will report it
      }
    }
    ~registration() { apse_kernel_destroy(kernel_.exchange(nullptr)); }
  };

  [[gnu::noinline]] static apse_kernel* create() {
    const std::string name = "forall<" + std::string{name_of<Body>()} + ">";
    apse_kernel_info info = APSE_KERNEL_INFO_INIT;
    info.name = name.c_str();
    info.host_entry = cpu_loop<Body>;
#ifdef APSE_DETAIL_DEVICE_COMPILER
    if constexpr (has_device_code<Body>()) {
      info.find_device_code = find_device_code;
      info.context = device_entry<Body>();
      info.device_backend = device_backend;
      info.flags = APSE_KERNEL_PRELOAD;
    }
#endif
    apse_kernel* created = nullptr;
    check(apse_kernel_create(&info, &created));
    apse_kernel* existing = nullptr;
    if (kernel_.compare_exchange_strong(existing, created)) return created;
    apse_kernel_destroy(created);
    return existing;
  }

  static inline std::atomic<apse_kernel*> kernel_{nullptr};
  static inline const registration registration_{};
};

template <class T>
struct object_ops {
  static apse_status copy(void* to, const void* from) {
    if constexpr (std::is_copy_constructible_v<T>) {
      try {
        ::new (to) T(*static_cast<const T*>(from));
        return APSE_OK;
      } catch (const std::exception& failure) {
        return apse_set_error(APSE_ERR_USER, failure.what());
      }
    } else {
      return apse_set_error(APSE_ERR_INVALID, "a loop that is sent to a GPU must be copyable");
    }
  }
  static void destroy(void* object) { static_cast<T*>(object)->~T(); }
  static constexpr apse_object_ops table{copy, destroy};
};

template <class T>
apse_arg argument(const T& value) {
  constexpr std::size_t bytes =
      sizeof(T);  // NOLINT(bugprone-sizeof-expression): T may be a pointer
  if constexpr (std::is_trivially_copyable_v<T>) {
    return {&value, bytes, alignof(T), APSE_ARG_VALUE, nullptr};
  } else {  // On the host, nvcc's closures own heap memory.
    return {&value, bytes, alignof(T), APSE_ARG_OBJECT, &object_ops<T>::table};
  }
}

struct owned_pointer {
  const void* pointer;
  std::shared_ptr<const void> owner;
};

/// Queues the loop on the GPU where the task is.
template <class Body>
void launch_loop(loop_bounds bounds, const Body& body) {
  const auto launch_with = [&](apse_arg body_arg) {
    const std::array args{argument(bounds), body_arg};
    check(apse_launch_over(loop_kernel<Body>::get(), bounds.count, args.data(), args.size()));
  };
  if constexpr (!is_large<Body>) {
    launch_with(argument(body));
  } else if (std::is_trivially_copyable_v<Body> || apse_active_backend() != APSE_BACKEND_CPU) {
    launch_with({&body, sizeof(Body), alignof(Body), APSE_ARG_OFFLOAD, nullptr});
  } else if constexpr (std::is_copy_constructible_v<Body>) {
    // Its bytes alone are no copy on the host, so the pointer travels with an owner.
    const auto owner = std::make_shared<const Body>(body);
    launch_with(argument(owned_pointer{owner.get(), owner}));
  } else {
    throw error{APSE_ERR_INVALID, "forall: a loop that is sent to a GPU must be copyable"};
  }
}

}  // namespace APSE_DETAIL_COMPILER
}  // namespace apse::detail
