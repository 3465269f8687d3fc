// How a kernel covers one box of a loop over teams.
#pragma once

#include <apse/dist_loop.h>

#include <apse/detail/compiler.hpp>
#include <apse/detail/loops.hpp>
#include <apse/dist/detail/part_walk.hpp>
#include <apse/dist/team.hpp>

#include <algorithm>
#include <bit>
#include <cstdint>

namespace apse::dist::detail {

/// Stands between a walk and its body.
template <class Body>
struct in_team {
  const Body& body;
  team own;

#ifdef APSE_DETAIL_CUDA
#pragma nv_exec_check_disable  // A body for hosts alone comes through here too.
#endif
  template <class... R>
  APSE_KERNEL void operator()(std::int64_t index, R&... reducers) const {
    body(index, own, reducers...);
  }
};

/// Neighbouring threads make a team, which never spans two warps.
template <bool kChecks, bool kReduces>
struct team_walk : part_walk<apse::detail::line_walk, 1, kChecks> {
  using one_by_one = part_walk<apse::detail::line_walk, 1, kChecks>;

  /// Short-lived blocks take the indices in order. But each block's result must be merged.
  [[nodiscard]] apse_shape lay_out(const apse::detail::grid_hints& hints) const {
    const std::uint64_t blocks =
        apse::detail::divide_up(this->space.size(), hints.threads >> log_lanes);
    return hints.line_of(kReduces ? std::min(blocks, 8 * hints.compute_units) : blocks);
  }

  template <class Body, class Accumulators>
  void run_on_cpu(const apse_block& block, const Body& body, Accumulators& accumulators) const {
    one_by_one::run_on_cpu(block, in_team<Body>{body, {}}, accumulators);
  }

#ifdef APSE_DETAIL_DEVICE_COMPILER
  template <class Body, class Accumulators>
  __device__ void run_on_gpu(const Body& body, Accumulators& accumulators) const {
    const int lanes = 1 << log_lanes;
    const in_team<Body> member{body, {static_cast<int>(threadIdx.x) & (lanes - 1), lanes}};
    skipping_gaps<1, Accumulators> skipping{this->skip, accumulators};
    const std::uint32_t stride = this->block_count * blockDim.x >> log_lanes;
    std::uint64_t position = (this->block_index() * blockDim.x + threadIdx.x) >> log_lanes;
#pragma unroll 1
    for (; position < this->space.size(); position += stride)
      skipping.call(member, this->space.at(position));
  }
#endif

  int log_lanes;
};

inline namespace APSE_DETAIL_COMPILER {

/// As run_box().
template <bool kChecks, class... R, class Body>
void run_box_in_teams(const apse_loop_box& box, int lanes, const Body& body) {
  const apse::detail::loop_site site{tuning{}};
  using teams = team_walk<kChecks, (sizeof...(R) > 0)>;
  const teams walk{teams::of(box), std::countr_zero(static_cast<unsigned>(lanes))};
  if constexpr (sizeof...(R) == 0) {
    apse::detail::run_loop(site, walk, body);
  } else {
    reduce_box<R...>(box, site, walk, body);
  }
}

}  // namespace APSE_DETAIL_COMPILER
}  // namespace apse::dist::detail
