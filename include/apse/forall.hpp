// Parallel loops.
#pragma once

#include <apse/launch.h>

#include <apse/detail/compiler.hpp>
#include <apse/detail/host_loop.hpp>
#include <apse/detail/loop_kernel.hpp>
#include <apse/error.hpp>
#include <apse/place.hpp>

#include <cstdint>
#include <type_traits>

namespace apse {
inline namespace APSE_DETAIL_COMPILER {

/// Runs `body(i)` for each i in [first, last), in parallel, here. An empty range runs nothing.
///
/// On a GPU the body is an APSE_KERNEL lambda or functor that captures by value, and this returns
/// once the kernel is queued. A body with no code for that GPU is an error.
///
/// On a host it may also be a plain lambda or a function. The loop follows this task's earlier
/// operations and returns when it is done; what its body queued is done by the task's next fence.
/// If the body throws, the loop ends early and rethrows the first exception.
template <class Body>
requires(!std::is_function_v<Body>) void forall(std::int64_t first, std::int64_t last,
                                                const Body& body) {
  const std::uint64_t count =
      last > first ? static_cast<std::uint64_t>(last) - static_cast<std::uint64_t>(first) : 0;
  const detail::loop_bounds bounds{first, count};
  if (here().is_host()) {
    detail::host_loop{bounds, body}.run();
  } else {
    detail::launch_loop(bounds, body);
  }
}

template <class Result, class Index>
void forall(std::int64_t first, std::int64_t last, Result (&function)(Index)) {
  forall(first, last, &function);
}

/// Likewise, for each i in [0, count).
template <class Body>
void forall(std::int64_t count, const Body& body) {
  forall(0, count, body);
}

}  // namespace APSE_DETAIL_COMPILER
}  // namespace apse
