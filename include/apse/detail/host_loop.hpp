// Runs the body of a `forall` on CPU threads.
#pragma once

#include <apse/launch.h>

#include <apse/detail/compiler.hpp>
#include <apse/error.hpp>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <exception>
#include <type_traits>

namespace apse::detail {

struct loop_bounds {
  std::int64_t first;
  std::uint64_t count;

  [[nodiscard]] APSE_KERNEL constexpr std::int64_t at(std::uint64_t offset) const {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(first) + offset);
  }
};

/// Runs one block's equal share of the loop.
template <class Body>
void run_share(const apse_block& block, loop_bounds bounds, const Body& body) {
  const std::uint64_t blocks = block.shape.grid[0];
  const auto start_of = [&](std::uint64_t index) {
    return bounds.at(bounds.count / blocks * index + std::min(index, bounds.count % blocks));
  };
  // No store can alias a local copy, so the captures stay in registers and the loop vectorises.
  constexpr bool cheap_to_copy =
      std::is_trivially_copy_constructible_v<Body> && sizeof(Body) <= 256;
  const std::conditional_t<cheap_to_copy, const Body, const Body&> local = body;
  const std::int64_t end = start_of(block.index[0] + std::uint64_t{1});
  for (std::int64_t i = start_of(block.index[0]); i < end; ++i) local(i);
}

/// A loop at a host. It is over on return, so it borrows its body and can hand back an exception.
class host_loop {
 public:
  template <class Body>
  host_loop(loop_bounds bounds, const Body& body)
      : bounds_{bounds}, body_{&body}, run_share_{&run_share_of<Body>} {}

  void run() {
    static apse_kernel* const kernel = create_kernel();
    host_loop* const self = this;
    const apse_arg arg{&self, sizeof(void*), alignof(void*), APSE_ARG_VALUE, nullptr};
    check(apse_launch_over(kernel, bounds_.count, &arg, 1));
    if (thrown_) std::rethrow_exception(thrown_);
  }

 private:
  template <class Body>
  static void run_share_of(const apse_block& block, loop_bounds bounds, const void* body) {
    run_share(block, bounds, *static_cast<const Body*>(body));
  }

  static void run_block(const apse_block* block, void* const* args) {
    host_loop& loop = **static_cast<host_loop* const*>(args[0]);
    if (loop.failed_.load(std::memory_order_relaxed)) return;
    try {
      loop.run_share_(*block, loop.bounds_, loop.body_);
    } catch (...) {
      if (!loop.failed_.exchange(true)) loop.thrown_ = std::current_exception();
    }
  }

  static apse_kernel* create_kernel() {
    apse_kernel_info info = APSE_KERNEL_INFO_INIT;
    info.name = "forall";
    info.host_entry = run_block;
    apse_kernel* kernel = nullptr;
    check(apse_kernel_create(&info, &kernel));
    return kernel;
  }

  loop_bounds bounds_;
  const void* body_;
  void (*run_share_)(const apse_block&, loop_bounds, const void*);
  std::atomic<bool> failed_{false};
  std::exception_ptr thrown_;
};

}  // namespace apse::detail
