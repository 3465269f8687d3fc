// The ways in which a grid covers a loop's indices.
//
// A walk is the first argument of its kernel. lay_out() chooses the grid for a GPU; run_on_gpu()
// then runs one thread's iterations, and run_on_cpu() one block's share of any line of blocks.
#pragma once

#include <apse/launch.h>
#include <apse/loop.h>

#include <apse/block.hpp>
#include <apse/detail/accumulators.hpp>
#include <apse/detail/captured_views.hpp>
#include <apse/detail/compiler.hpp>
#include <apse/detail/index_space.hpp>
#include <apse/error.hpp>
#include <apse/tuning.hpp>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <exception>

namespace apse::detail {

/// What is known of a loop's body.
struct body_hints {
  /// It captures so little that one iteration is unlikely to keep the memory busy.
  bool has_few_arrays = false;
  captured_views views{};  ///< None for a short loop.
};

/// What a loop asks of its grid. Nothing is zero but `per_thread`, which the walk may then choose.
struct grid_hints {
  std::uint32_t threads{};
  std::uint64_t per_thread{};
  std::uint64_t most_blocks{};
  std::uint64_t compute_units{};
  std::uint64_t most_in_all = UINT64_MAX;  ///< In all rows of the grid. Not below `most_blocks`.
  bool starts_slowly = false;              ///< Its views take long to set up.
  body_hints body{};

  /// A line of `blocks`, as far as that is allowed.
  [[nodiscard]] apse_shape line_of(std::uint64_t blocks) const {
    const std::uint64_t allowed = std::clamp<std::uint64_t>(blocks, 1, most_blocks);
    return {{static_cast<std::uint32_t>(allowed), 1, 1}, {threads, 1, 1}, 0};
  }
};

template <int N>
struct walk {
  static constexpr std::uint32_t shared_bytes = 0;
  static constexpr bool has_barriers = false;
  static constexpr bool checks_indices = false;  ///< Even without APSE_CHECK.
  static constexpr bool may_be_simple = false;   ///< See has_simple_views().
  static constexpr bool assumes_simple = false;  ///< Whether its usual kernel is built on that.
  static constexpr bool may_halt = false;        ///< Even in a program with no assertion.
  static constexpr int most_threads = APSE_MAX_BLOCK_THREADS;
  static constexpr bool starts_early = true;  ///< See APSE_KERNEL_STARTS_EARLY.
  static constexpr int usual_block_size = 256;

  explicit walk(const domain<N>& indices) : space{indices} {}

  template <class Body, class Accumulators>
  void run_on_cpu(const apse_block& block, const Body& body, Accumulators& accumulators) const {
    space.run_share(block, body, accumulators);
  }

#ifdef APSE_DETAIL_DEVICE_COMPILER
  /// Counts along the line of `block_count` blocks, which a checked launch folds.
  static __device__ std::uint32_t block_index() { return blockIdx.z * gridDim.x + blockIdx.x; }
#endif

  index_space<N> space;
  std::uint64_t ended_id = 0;  ///< See ended_lifetime_in().
  std::uint32_t block_count = 0;
};

/// The indices of a range, a few for each thread.
struct line_walk : walk<1> {
  using walk::walk;

  apse_shape lay_out(const grid_hints& hints) {
    const std::uint64_t blocks = divide_up(space.size(), hints.threads);
    const std::uint64_t usual = usual_rounds(blocks / hints.compute_units, hints);
    const std::uint64_t per_thread = hints.per_thread > 0 ? hints.per_thread : usual;
    std::uint64_t wanted = per_thread > 1 ? divide_up(blocks, per_thread) : blocks;
    // The body may be slow or uneven, so all units must finish together: long runs end in blocks of
    // one round, and few blocks are a multiple of the units.
    const std::uint64_t in_runs =
        hints.per_thread > 0
            ? wanted
            : (blocks - std::min(blocks, last_blocks * hints.compute_units)) / run_rounds;
    const std::uint64_t with_runs = in_runs + blocks - std::min(blocks, in_runs * run_rounds);
    if (per_thread == run_rounds && hints.threads == usual_block_size &&
        with_runs <= hints.most_blocks && space.indices().is_dense()) {
      runs = static_cast<std::uint32_t>(in_runs);
      wanted = with_runs;
    } else if (hints.per_thread == 0 && usual > 1) {
      wanted = divide_up(wanted, hints.compute_units) * hints.compute_units;
    }
    alternates = suits_alternating(hints.body) ? 1U : 0U;
    return hints.line_of(wanted);
  }

#ifdef APSE_DETAIL_DEVICE_COMPILER
  template <class Body, class Accumulators>
  __device__ void run_on_gpu(const Body& body, Accumulators& accumulators) const {
    constexpr std::uint32_t run = run_rounds * usual_block_size;
    const std::uint32_t block = block_index();
    // A short loop has no runs, and each instruction before its first load shows in its time.
    const std::uint64_t ahead = std::uint64_t{runs} * (run - usual_block_size);
    std::uint64_t position = ahead + (block * blockDim.x + threadIdx.x);
    std::uint64_t stride = ahead + block_count * blockDim.x;
    std::uint64_t end = space.size();
    std::uint32_t switch_of_stride = 0;
    if (block < runs) {
      const std::uint64_t start = std::uint64_t{block} * run;
      position = start + threadIdx.x;
      stride = usual_block_size;
      if (alternates != 0) {
        position += threadIdx.x / group * group;
        if (start + run < end) end = start + run;
        stride = group;
        switch_of_stride = group ^ (2 * usual_block_size - group);
      } else if (start + run <= end) {
        // At constant distances, the compiler sees that iterations touch different elements, and
        // starts all their loads at once. It unrolls this only for a small body.
        const std::int64_t first = space.indices()[0].first() + static_cast<std::int64_t>(position);
        for (std::int64_t offset = 0; offset < run; offset += usual_block_size)
          accumulators.call(body, point<1>{first + offset});
        return;
      }
    }
    // Few loops come round again, so unrolling would be pure overhead.
#pragma unroll 1
    for (; position < end; position += stride, stride ^= switch_of_stride)
      accumulators.call(body, space.at(position));
  }
#endif

  /// So many blocks, the first, have `run_rounds` rounds of neighbours.
  std::uint32_t runs = 0;
  /// In a run, a warp takes every other `group` of indices, and then those between. The memory
  /// sends 64 bytes for a request of 32, so with narrow elements the first round fetches the
  /// second's too.
  /// It is so wide because stale bytes in padding could pass for a pointer that the kernel uses.
  std::uint64_t alternates = 0;

 private:
  static constexpr std::uint32_t run_rounds = 8;
  static constexpr std::uint32_t group = 8;
  static constexpr std::uint64_t last_blocks = 16;  ///< For each unit.

  /// On one array, runs do better without: the compiler starts all their loads at once.
  static bool suits_alternating(const body_hints& body) {
    return body.views.count > 1 && body.views.are_at_most(4);
  }

  /// More rounds spread a thread's cost of starting, once each unit has a `load` of blocks to
  /// spare.
  [[nodiscard]] std::uint64_t usual_rounds(std::uint64_t load, const grid_hints& hints) const {
    const body_hints& body = hints.body;
    if (load < 24) return 1;
    if (hints.starts_slowly) return load < 128 ? 4 : run_rounds;
    // If all blocks ran at once, nothing would even out an uneven body.
    if (load < 128) return load >= 56 || body.views.are_at_most(2) ? 4 : 2;
    // With wide elements or a stride, one round already keeps the memory busy.
    if (body.views.widest_element > 8 || !space.indices().is_dense()) return 2;
    return body.has_few_arrays || suits_alternating(body) ? run_rounds : 2;
  }
};

/// For reductions: few blocks, whose threads go down the first dimension on `lines` that all have
/// the same number of points but for one. The compiler can unroll such a loop, and so keep several
/// loads in flight, and only the start of a line takes a division.
template <int N>
struct sweep_walk : walk<N> {
  using walk<N>::walk;
  using walk<N>::space;

  apse_shape lay_out(const grid_hints& hints) {
    const std::uint64_t blocks = divide_up(space.size(), hints.threads);
    const apse_shape shape = hints.line_of(
        hints.per_thread > 0 ? divide_up(blocks, hints.per_thread) : usual_blocks(blocks, hints));
    lines = step = std::uint64_t{shape.grid[0]} * hints.threads;
    if (N > 1 && space.size() > 0) {
      const std::uint64_t length = space.extent(0);
      const std::uint64_t slab = space.size() / length;
      step = std::max(std::min(lines / slab, length), divide_up(length, longest_line));
      lines = step * slab;
    }
    rounds = space.size() / lines;
    return shape;
  }

#ifdef APSE_DETAIL_DEVICE_COMPILER
  template <class Body, class Accumulators>
  __device__ void run_on_gpu(const Body& body, Accumulators& accumulators) const {
    const std::uint64_t threads = this->block_count * blockDim.x;
    std::uint64_t line = this->block_index() * blockDim.x + threadIdx.x;
#pragma unroll 1
    for (; N == 1 || line < lines; line += threads) {
      point<N> index{};
      if (line < space.size()) index = space.at(line);
      std::uint64_t round = 0;
      if constexpr (branches_on_values<Accumulators>) {
        // No load starts before an earlier branch, so four points come before their reducers'.
        const auto next = [&] {
          const Accumulators own = accumulators.call_apart(body, index);
          space.advance(index, step);
          return own;
        };
#pragma unroll 1
        for (; round + 4 <= rounds; round += 4) {
          const Accumulators four[]{next(), next(), next(), next()};  // NOLINT(*-c-arrays)
          for (const Accumulators& each : four) accumulators.merge(each);
        }
      }
      for (; round < rounds; ++round, space.advance(index, step)) accumulators.call(body, index);
      if (line + rounds * lines < space.size()) accumulators.call(body, index);
      if constexpr (N == 1) break;
    }
  }
#endif

  std::uint64_t lines = 0;
  std::uint64_t step = 0;  ///< From one point of a line to the next.
  std::uint64_t rounds = 0;
  apse_mailbox mailbox{};  ///< If it has words, the blocks' results go there.

 private:
  /// With several dimensions the lines do not match the threads, so each thread needs many.
  static constexpr std::uint64_t longest_line = 64;

  /// Each block's result costs a write across the link, so only a long loop fills the GPU.
  [[nodiscard]] std::uint64_t usual_blocks(std::uint64_t blocks, const grid_hints& hints) const {
    const std::uint64_t units = hints.compute_units;
    const std::uint64_t load = blocks / units;
    // On short lines a thread has few loads in flight, so it takes more threads.
    const bool has_short_lines = N > 1 && space.extent(0) < 4;
    if (load >= (has_short_lines ? 16 : 64)) return units * (load >= 2048 ? 16 : 8);
    // Rounds in multiples of 4 leave the unrolled loop no remainder.
    return load < 4 ? std::min(blocks, units) : divide_up(blocks, 4 * divide_up(blocks, 4 * units));
  }
};

/// One block of threads for each index.
template <class Shared, int N>
struct block_walk : walk<N> {
  using walk<N>::space;
  static constexpr std::uint32_t shared_bytes =
      sizeof(Shared) + (sizeof(Shared) == shared_bytes_of_simple_grids ? 1 : 0);
  static constexpr bool has_barriers = true;

  explicit block_walk(const block_domain<Shared, N>& blocks)
      : walk<N>{blocks.indices}, threads{blocks.threads} {}

  [[nodiscard]] apse_shape lay_out(grid_hints hints) const {
    hints.threads = static_cast<std::uint32_t>(threads);
    return hints.line_of(space.size());
  }

  template <class Body, class Accumulators>
  void run_on_cpu(const apse_block& cpu_block, const Body& body, Accumulators& accumulators) const {
    auto [position, end] = space.share_of(cpu_block);
    point<N> index{};
    std::exception_ptr thrown;
    auto run_thread = [&](std::uint32_t thread, apse_team* team) noexcept {
      try {
        block<Shared> own{cpu_block.shared, static_cast<int>(thread), threads, team};
        if (!thrown) accumulators.call(body, index, own);
      } catch (...) {
        if (!thrown) thrown = std::current_exception();
      }
    };
    const apse_team_thread entry = [](void* context, std::uint32_t thread, apse_team* team) {
      (*static_cast<decltype(run_thread)*>(context))(thread, team);
    };
    for (; position < end; ++position) {
      index = space.at(position);
      check(apse_team_run(static_cast<std::uint32_t>(threads), entry, &run_thread));
      if (thrown) std::rethrow_exception(thrown);
    }
  }

#ifdef APSE_DETAIL_DEVICE_COMPILER
  template <class Body, class Accumulators>
  __device__ void run_on_gpu(const Body& body, Accumulators& accumulators) const {
    extern __shared__ uint4 apse_shared_memory[];  // NOLINT(*-c-arrays)
    block<Shared> own{apse_shared_memory, static_cast<int>(threadIdx.x),
                      static_cast<int>(blockDim.x), nullptr};
    const std::uint32_t first = this->block_index();
#pragma unroll 1
    for (std::uint64_t position = first; position < space.size(); position += this->block_count) {
      if (position != first) __syncthreads();  // The last index has done with the memory.
      accumulators.call(body, space.at(position), own);
    }
  }
#endif

  int threads;
};

}  // namespace apse::detail
