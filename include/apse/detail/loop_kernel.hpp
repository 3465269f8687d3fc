// Turns the body of a `forall` into a kernel.
#pragma once

#include <apse/info.h>
#include <apse/launch.h>

#include <apse/detail/compiler.hpp>
#include <apse/detail/loop_entries.hpp>
#include <apse/detail/type_name.hpp>
#include <apse/error.hpp>

#include <atomic>
#include <exception>
#include <string>
#include <string_view>
#include <type_traits>

namespace apse::detail {
inline namespace APSE_DETAIL_COMPILER {

#ifdef APSE_DETAIL_DEVICE_COMPILER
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
APSE_DETAIL_PER_LIBRARY inline void* find_device_code(void* global_function) {
  cudaKernel_t kernel = nullptr;
  const cudaError_t result = cudaGetKernel(&kernel, static_cast<const void*>(global_function));
  if (result == cudaSuccess) return kernel;
  static_cast<void>(cudaGetLastError());
  std::string cause = std::string{"CUDA's runtime gave "} + cudaGetErrorName(result) + " (" +
                      cudaGetErrorString(result) + ")";
  if (result == cudaErrorInsufficientDriver || result == cudaErrorCallRequiresNewerDriver) {
    cause += "; install a driver for CUDA " + std::to_string(CUDART_VERSION / 1000) + "." +
             std::to_string(CUDART_VERSION % 1000 / 10) +
             ", or compile with the nvcc that suits this one";
  } else if (result == cudaErrorNoKernelImageForDevice ||
             result == cudaErrorUnsupportedPtxVersion) {
    cause += "; add this card's compute capability to CMAKE_CUDA_ARCHITECTURES";
  }
  static_cast<void>(apse_set_error(APSE_ERR_UNSUPPORTED, cause.c_str()));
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

#ifdef APSE_DETAIL_DEVICE_COMPILER
APSE_DETAIL_PER_LIBRARY inline void* find_loop_code(void* finder) {
  return find_device_code(reinterpret_cast<device_entry_finder>(finder)());
}
#endif

/// The kernel of one loop, which is created when it is first asked for.
class loop_kernel {
 public:
  /// Fills in all but the name, and returns that of the body.
  using describer = std::string_view (*)(apse_kernel_info&, bool checks);

  constexpr loop_kernel(describer describe, bool checks) : describe_{describe}, checks_{checks} {}

  apse_kernel* get() {
    apse_kernel* const kernel = kernel_.load(std::memory_order_acquire);
    return kernel != nullptr ? kernel : create(kernel_, checks_);
  }
  /// The kernel of APSE_CHECK, whatever that setting is. It is rarely needed, so it is loaded late.
  apse_kernel* checked() {
    apse_kernel* const kernel = checked_.load(std::memory_order_acquire);
    return kernel != nullptr ? kernel : create(checked_, true);
  }

  /// Static objects come and go in no fixed order, so get() never counts on this one.
  class registration {
   public:
    [[gnu::noinline]] explicit registration(loop_kernel& kernel) noexcept : of_{kernel} {
      try {
        kernel.get();
      } catch (const std::exception&) {  // NOLINT(*-empty-catch): the first launch will report it
      }
    }
    registration(const registration&) = delete;
    registration& operator=(const registration&) = delete;
    ~registration() {
      apse_kernel_destroy(of_.kernel_.exchange(nullptr));
      apse_kernel_destroy(of_.checked_.exchange(nullptr));
    }

   private:
    loop_kernel& of_;
  };

 private:
  [[gnu::noinline]] apse_kernel* create(std::atomic<apse_kernel*>& kept, bool checks) const {
    apse_kernel_info info = APSE_KERNEL_INFO_INIT;
    const std::string name = "forall<" + std::string{describe_(info, checks)} + ">";
    info.name = name.c_str();
    apse_kernel* created = nullptr;
    check(apse_kernel_create(&info, &created));
    apse_kernel* existing = nullptr;
    if (kept.compare_exchange_strong(existing, created)) return created;
    apse_kernel_destroy(created);
    return existing;
  }

  describer describe_;
  bool checks_;
  std::atomic<apse_kernel*> kernel_{nullptr};
  std::atomic<apse_kernel*> checked_{nullptr};
};

/// It is registered as the program starts, so that apse_init() loads it and its first launch never
/// waits for another task's kernel.
template <bool kChecks, class Walk, class Body, class... Outputs>
class APSE_DETAIL_PER_LIBRARY kernel_of {
 public:
  static loop_kernel& get() {
    static_cast<void>(&registration_);
    return kernel_;
  }

 private:
  static std::string_view describe(apse_kernel_info& info, [[maybe_unused]] bool checks) {
    info.host_entry = cpu_entry<Walk, Body, Outputs...>::run;
#ifdef APSE_DETAIL_DEVICE_COMPILER
    if constexpr (has_device_code<Body>()) {
      info.find_device_code = find_loop_code;
      info.context = reinterpret_cast<void*>(
          checks ? finder_of_device_entry<true, Walk, Body, Outputs...>()
                 : finder_of_device_entry<kChecks, Walk, Body, Outputs...>());
      info.device_backend = device_backend;
      info.flags = APSE_KERNEL_PRELOAD;
      if constexpr (Walk::starts_early)
        info.flags |= APSE_KERNEL_STARTS_EARLY | APSE_KERNEL_FOLLOWS_COPIES;
    }
#endif
    return name_of<Body>();
  }

  static constinit inline loop_kernel kernel_{describe, kChecks};
  static inline const loop_kernel::registration registration_{kernel_};
};

}  // namespace APSE_DETAIL_COMPILER
}  // namespace apse::detail
