// Where a loop runs, and the grid that it gets there.
#pragma once

#include <apse/launch.h>
#include <apse/loop.h>

#include <apse/detail/view_checks.hpp>
#include <apse/detail/walks.hpp>
#include <apse/error.hpp>
#include <apse/place.hpp>
#include <apse/tuning.hpp>

#include <algorithm>
#include <cstdint>
#include <string>

namespace apse::detail {

/// The most blocks that one kind of loop may have.
struct block_limits {
  std::uint64_t on_gpu;
  std::uint64_t on_cpu;  ///< 0 for as many as suit its threads.
};

/// HIP wants fewer than 2^32 threads along an axis.
inline constexpr block_limits limits_of_plain_loops{(1U << 22) - 1, 0};
/// The CPU's is fixed, so that the order of merging does not depend on the number of threads.
inline constexpr block_limits limits_of_reductions{1U << 14, 512};
inline constexpr block_limits one_block{1, 1};

class loop_site {
 public:
  /// Where the task is.
  explicit loop_site(tuning options) : options_{options} {
    check(apse_get_loop_site(&site_));
    if (options.block_size < 0 || options.block_size > APSE_MAX_BLOCK_THREADS ||
        options.iterations_per_thread < 0) {
      refuse_options();
    }
  }

  [[nodiscard]] place where() const { return site_.place; }
  [[nodiscard]] loop_site untuned() const {
    loop_site same = *this;
    same.options_ = {};
    return same;
  }

  /// Whether kernels may wait for requests, and so get few blocks.
  [[nodiscard]] bool limits_blocks() const { return site_.most_blocks != 0; }
  /// That limit allows each block a whole SM. Blocks of this kernel may fill four fifths of it.
  [[nodiscard]] loop_site with_limit_for(apse_kernel* kernel, std::uint32_t threads) const {
    loop_site same = *this;
    same.site_.most_blocks *= std::max(blocks_on_a_unit(kernel, threads) * 4 / 5, 1U);
    return same;
  }

  [[nodiscard]] bool chooses_a_gpus_grid() const {
    return site_.is_cpu == 0 && options_.iterations_per_thread == 0;
  }
  [[nodiscard]] std::uint64_t blocks_at_once(apse_kernel* kernel, std::uint32_t threads) const {
    return std::max<std::uint64_t>(std::uint64_t{site_.width} * blocks_on_a_unit(kernel, threads),
                                   1);
  }

  /// Whether the kernel needs a halt record. Only the CPU notices a barrier that is misused.
  template <class Walk>
  [[nodiscard]] bool may_halt() const {
    return Walk::may_halt || site_.may_halt != 0 || (Walk::has_barriers && site_.is_cpu != 0);
  }

  /// Completes the walk, and returns its grid.
  template <class Walk>
  apse_shape lay_out(Walk& walk, block_limits limits, body_hints body = {}) const {
    apse_shape shape{};
    if (site_.is_cpu != 0) {
      const std::uint64_t most = limits.on_cpu > 0 ? limits.on_cpu : site_.width;
      shape = grid_hints{1, 0, most, 1}.line_of(walk.space.size());
    } else {
      const int threads = options_.block_size > 0 ? options_.block_size : Walk::usual_block_size;
      const std::uint64_t in_all = limits_blocks() ? site_.most_blocks : UINT64_MAX;
      shape = walk.lay_out({static_cast<std::uint32_t>(threads),
                            static_cast<std::uint64_t>(options_.iterations_per_thread),
                            std::min(limits.on_gpu, in_all), std::max(site_.width, 1U), in_all,
                            Walk::may_halt, body});
    }
    shape.shared_bytes = Walk::shared_bytes;
    walk.block_count = shape.grid[0];
    return shape;
  }

  /// What to launch for that grid.
  template <class Walk>
  [[nodiscard]] apse_shape for_launch(apse_shape shape, bool kernel_checks) const {
    if (site_.is_cpu != 0) return shape;
    if (!kernel_checks && apse_checks_indices() == 0) {
      if (Walk::may_be_simple) shape.shared_bytes = shared_bytes_of_simple_grids;
      return shape;
    }
    shape.grid[0] = static_cast<std::uint32_t>(divide_up(shape.grid[0], depth_of_checked_grids));
    shape.grid[2] = depth_of_checked_grids;
    return shape;
  }

 private:
  static std::uint32_t blocks_on_a_unit(apse_kernel* kernel, std::uint32_t threads) {
    apse_occupancy needs = APSE_OCCUPANCY_INIT;
    check(apse_kernel_occupancy(kernel, threads, 0, &needs));
    return needs.blocks_per_unit;
  }

  [[noreturn, gnu::cold, gnu::noinline]] void refuse_options() const {
    throw error{APSE_ERR_INVALID,
                "forall: a block_size of " + std::to_string(options_.block_size) + " with " +
                    std::to_string(options_.iterations_per_thread) +
                    " iterations_per_thread is illegal: neither may be negative, and a block has "
                    "at most " +
                    std::to_string(APSE_MAX_BLOCK_THREADS) + " threads"};
  }

  tuning options_;
  apse_loop_site site_ = APSE_LOOP_SITE_INIT;
};

}  // namespace apse::detail
