// What a view checks, in such a way that a compiler can take it out of a loop.
#pragma once

#include <apse/info.h>
#include <apse/loop.h>

#include <apse/detail/compiler.hpp>
#include <apse/detail/halt.hpp>
#include <apse/domain.hpp>

#include <cstdint>

namespace apse::detail {

/// On a GPU, a launch says that it checks indices by this depth of its grid, which any function can
/// read. Only the first layer runs.
inline constexpr unsigned depth_of_checked_grids = 2;

/// It is `const`, so one test before a loop settles all those inside.
[[gnu::const, gnu::noinline]] inline bool cpu_checks_indices() noexcept {
  return apse_checks_indices() != 0;
}

/// Who may touch a view's elements.
enum class reach : std::uint8_t { anywhere, gpus, played_gpus };

inline reach reach_of(bool is_on_gpu) {
  if (!is_on_gpu) return reach::anywhere;
  return apse_active_backend() == APSE_BACKEND_CPU ? reach::played_gpus : reach::gpus;
}

APSE_KERNEL inline void check_reach([[maybe_unused]] reach allowed) {
#ifndef APSE_DETAIL_ON_DEVICE
  constexpr const char* refusal =
      "view: the CPU cannot touch elements that are on a GPU; use them in a forall there, or "
      "assign them to a host array";
  if (allowed == reach::gpus) halt(0, refusal);
  if (cpu_checks_indices() && allowed == reach::played_gpus && apse_plays_a_gpu() == 0)
    halt(0, refusal);
#endif
}

template <int N>
APSE_KERNEL void check_access(reach allowed, const domain<N>& indices, const point<N>& index) {
  check_reach(allowed);
#ifdef APSE_DETAIL_ON_DEVICE
  const bool checks_indices = gridDim.z == depth_of_checked_grids;
#else
  const bool checks_indices = cpu_checks_indices();
#endif
  if (checks_indices && !indices.contains(index))
    halt(0, "view: index ", index, " is out of range for ", indices);
}

}  // namespace apse::detail
