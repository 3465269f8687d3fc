// How a kernel covers one box of a distributed loop.
#pragma once

#include <apse/dist_loop.h>
#include <apse/divisor.h>
#include <apse/global_view.h>

#include <apse/detail/accumulators.hpp>
#include <apse/detail/compiler.hpp>
#include <apse/detail/loops.hpp>
#include <apse/detail/view_checks.hpp>
#include <apse/dist/detail/handles.hpp>
#include <apse/dist/detail/kept_results.hpp>
#include <apse/forall.hpp>
#include <apse/global_ptr.hpp>

#include <cstdint>
#include <type_traits>
#include <utility>

namespace apse::dist::detail {

/// Turns the indices of a box into those of a block-cyclic part. See apse_gaps.
template <int N>
class gaps {
 public:
  explicit gaps(const apse_loop_box& box) {
    for (int d = 0; d < N; ++d) {
      if (box.gaps[d].span == 0) continue;
      any_ = true;
      origin_[d] = box.gaps[d].origin;
      jump_[d] = box.gaps[d].jump;
      by_span_[d] = apse_divisor_of(static_cast<std::uint64_t>(box.gaps[d].span));
    }
  }

  [[nodiscard]] APSE_KERNEL bool any() const { return any_; }
  APSE_KERNEL point<N> operator()(point<N> index) const {
    for (int d = 0; d < N; ++d) {
      const auto distance = static_cast<std::uint64_t>(index[d] - origin_[d]);
      index[d] += static_cast<std::int64_t>(apse_divide(distance, by_span_[d])) * jump_[d];
    }
    return index;
  }

 private:
  bool any_ = false;
  point<N> origin_{};
  point<N> jump_{};
  apse_divisor by_span_[N]{};  // NOLINT(*-c-arrays): as in point
};

/// Stands between a walk and its accumulators.
template <int N, class Accumulators, bool kMayHaveGaps = true, bool kHasParts = false>
struct skipping_gaps {
  const gaps<N>& skip;
  Accumulators& accumulators;

  template <class Body>
  APSE_KERNEL void call(const Body& body, point<N> index) {
    // Views of parts would compute each address anew from a narrowed index.
    if constexpr (N == 1 || !kHasParts) {
      if (apse::detail::has_simple_views()) {
        // From this the compiler knows that a neighbour's index has 32 bits too.
        for (int d = 0; N > 1 && d < N; ++d)
          index[d] =
              ((index[d] + APSE_SMALL_INDEX) & (2 * APSE_SMALL_INDEX - 1)) - APSE_SMALL_INDEX;
        return accumulators.call(body, index);
      }
    }
    accumulators.call(body, kMayHaveGaps && skip.any() ? skip(index) : index);
  }
};

/// While it lives, this thread's views check their indices.
class checking_indices {
 public:
  checking_indices() : outer_{std::exchange(apse::detail::thread_checks_indices(), true)} {}
  checking_indices(const checking_indices&) = delete;
  checking_indices& operator=(const checking_indices&) = delete;
  ~checking_indices() { apse::detail::thread_checks_indices() = outer_; }

 private:
  bool outer_;
};

/// A local loop's walk, for a kernel that may halt. With `kChecks` its local views check indices.
template <class Walk, int N, bool kChecks, bool kHasParts = false>
struct part_walk : Walk {
  static constexpr bool checks_indices = kChecks;
  static constexpr bool may_be_simple = !kChecks;
  /// The assumption leaves a call in the kernel, which a thread with one point would notice.
  static constexpr bool assumes_simple = may_be_simple && !(kHasParts && N == 2);
  static constexpr bool may_halt = true;
  static constexpr int most_threads = Walk::usual_block_size;

  [[gnu::noinline]] static part_walk of(const apse_loop_box& box) {
    const apse::domain<N> indices = read_ranges<N>(box.indices);
    part_walk walk{Walk{indices}, gaps<N>{box}};
    walk.is_simple = box.has_simple_views != 0 && !walk.skip.any();
    for (int d = 0; N > 1 && d < N; ++d)
      walk.is_simple &=
          indices[d].first() >= -APSE_SMALL_INDEX && indices[d].last() <= APSE_SMALL_INDEX;
    return walk;
  }
  [[nodiscard]] part_walk half(int which) const { return {Walk::half(which), skip, is_simple}; }

  template <class Body, class Accumulators>
  void run_on_cpu(const apse_block& block, const Body& body, Accumulators& accumulators) const {
    if constexpr (kChecks) {
      const checking_indices checking;
      run_share<apse::detail::index_checks::indices>(block, body, accumulators);
    } else {
      run_share<apse::detail::index_checks::none>(block, body, accumulators);
    }
  }

#ifdef APSE_DETAIL_DEVICE_COMPILER
  template <class Body, class Accumulators>
  __device__ void run_on_gpu(const Body& body, Accumulators& accumulators) const {
    skipping_gaps<N, Accumulators, !apse::detail::can_be_halved<Walk>, kHasParts> skipping{
        skip, accumulators};
    Walk::run_on_gpu(body, skipping);
  }
#endif

  gaps<N> skip;
  bool is_simple = false;  ///< Otherwise it takes the checked kernel, which can reach any element.

 private:
  // Out of line, so that what the views ask of the thread is not asked before it is set.
  template <apse::detail::index_checks kUsual, class Body, class Accumulators>
  [[gnu::noinline]] void run_share(const apse_block& block, const Body& body,
                                   Accumulators& accumulators) const {
    if (!skip.any()) return this->space.template run_share<kUsual>(block, body, accumulators);
    const auto [begin, end] = this->space.share_of(block);
    for (std::uint64_t i = begin; i < end; ++i) accumulators.call(body, skip(this->space.at(i)));
  }
};

inline namespace APSE_DETAIL_COMPILER {

/// Runs the kernel of a box that loop_call has given to a loop with reducers.
template <class... R, class Walk>
void reduce_box(const apse_loop_box& box, const apse::detail::loop_site& site, const Walk& walk,
                const apse::detail::reducing_body<Walk, R...>& body) {
  const auto& asked = static_cast<const reducing_box<R...>&>(box);
  if (asked.kept != nullptr) return reduce_and_keep<R...>(site, walk, body, *asked.kept);
  const auto target = [host = site.where().host()]<class T>(T* address) {
    return global_ptr<T>{{host, reinterpret_cast<std::uint64_t>(address)}};
  };
  static_cast<apse::detail::accumulators<R...>*>(box.result)->with_addresses([&](R*... each) {
    if (asked.waits) return apse::detail::reduce_to_variables(site, walk, body, *each...);
    apse::detail::reduce_to_memory(site, walk, body, target(each)...);
  });
}

/// As a local `forall`, where the task is. `kHasParts` says that the loop was given views(...).
template <int N, bool kChecks, bool kHasParts, class... R, class Body>
void run_box(const apse_loop_box& box, const Body& body) {
  const apse::detail::loop_site site{tuning{}};
  using sweep = part_walk<apse::detail::sweep_walk<N>, N, kChecks, kHasParts>;
  if constexpr (sizeof...(R) == 0) {
    // With few blocks, tiles would take very many launches. And they spare no registers for gaps.
    if constexpr (N > 1) {
      if (site.limits_blocks() || gaps<N>{box}.any())
        return apse::detail::run_loop(site, sweep::of(box), body);
    }
    // Rounds make up for a slow start. This kernel has none, and they would cost it a fifth of
    // the memory's speed once all parts of a card are busy.
    using local = std::conditional_t<N == 2 && kHasParts && !kChecks,
                                     apse::detail::tile_walk<N, /*kHasRounds=*/false>,
                                     apse::detail::plain_walk<N>>;
    using plain = part_walk<local, N, kChecks, kHasParts>;
    apse::detail::run_loop(site, plain::of(box), body);
  } else {
    reduce_box<R...>(box, site, sweep::of(box), body);
  }
}

}  // namespace APSE_DETAIL_COMPILER
}  // namespace apse::dist::detail
