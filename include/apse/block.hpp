// Loops whose iterations are whole blocks of threads, which share memory and meet at barriers.
#pragma once

#include <apse/launch.h>
#include <apse/loop.h>

#include <apse/detail/compiler.hpp>
#include <apse/detail/halt.hpp>
#include <apse/domain.hpp>
#include <apse/error.hpp>

#include <cstdint>
#include <string>
#include <type_traits>

namespace apse {

struct nothing_shared {};

/// The indices of a loop over blocks. See blocks().
template <class Shared, int N>
struct block_domain {
  static_assert(std::is_trivially_default_constructible_v<Shared> &&
                    std::is_trivially_copyable_v<Shared>,
                "shared memory is never constructed, so its type cannot have initialisers");
  static_assert(alignof(Shared) <= 16, "shared memory is aligned to 16 bytes");

  domain<N> indices;
  int threads;
};

/// For `forall`: one block of `threads` threads, 1 to 1,024, for each of `indices`. Every thread
/// runs the body with its block's index and a `block<Shared>&`, so no block is ever partial.
template <class Shared = nothing_shared, int N>
[[nodiscard]] block_domain<Shared, N> blocks(const domain<N>& indices, int threads) {
  if (threads < 1 || threads > APSE_MAX_BLOCK_THREADS) {
    throw error{APSE_ERR_INVALID, "blocks: a block of " + std::to_string(threads) +
                                      " threads is illegal: it must have 1 to " +
                                      std::to_string(APSE_MAX_BLOCK_THREADS)};
  }
  return {indices, threads};
}

template <class Shared = nothing_shared>
[[nodiscard]] block_domain<Shared, 1> blocks(range indices, int threads) {
  return blocks<Shared>(domain<1>{indices}, threads);
}

namespace detail {

/// Every `step`-th number below `last`, for a range-based `for`. It is its own iterator.
template <class Index>
struct steps {
  struct sentinel {};

  Index next;
  Index last;
  Index step;

  [[nodiscard]] APSE_KERNEL steps begin() const { return *this; }
  [[nodiscard]] APSE_KERNEL sentinel end() const { return {}; }
  APSE_KERNEL Index operator*() const { return next; }
  APSE_KERNEL void operator++() { next += step; }
  APSE_KERNEL bool operator!=(sentinel /*unused*/) const { return next < last; }
};

}  // namespace detail

/// What one thread knows of its block.
template <class Shared = nothing_shared>
class block {
 public:
  /// For `forall`. There is no team on a GPU.
  APSE_KERNEL block(void* shared, int thread, int size, apse_team* team)
      : shared_{static_cast<Shared*>(shared)}, thread_{thread}, size_{size}, team_{team} {}
  block(const block&) = delete;
  block& operator=(const block&) = delete;
  ~block() = default;

  /// From 0 to size() - 1.
  [[nodiscard]] APSE_KERNEL int thread() const { return thread_; }
  [[nodiscard]] APSE_KERNEL int size() const { return size_; }
  /// The same object for all of the block's threads. It starts uninitialised.
  [[nodiscard]] APSE_KERNEL Shared& shared() const { return *shared_; }

  /// This thread's share of [first, last): `for (auto i : block.split(0, n))`. Neighbouring threads
  /// get neighbouring indices. `last + size()` must fit the type.
  template <class First, class Last>
  [[nodiscard]] APSE_KERNEL auto split(First first, Last last) const {
    using index = std::common_type_t<First, Last, int>;
    return detail::steps<index>{static_cast<index>(first) + static_cast<index>(thread_),
                                static_cast<index>(last), static_cast<index>(size_)};
  }
  template <class Count>
  [[nodiscard]] APSE_KERNEL auto split(Count count) const {
    return split(0, count);
  }

  /// Waits for all of the block's threads, and sees what they wrote. Each must reach it: if one
  /// returns instead, the CPU reports APSE_ERR_HALT, and a GPU may do anything.
  APSE_KERNEL void barrier() const {
#ifdef APSE_DETAIL_ON_DEVICE
    __syncthreads();
#else
    static_cast<void>(count(false));
#endif
  }

  /// A barrier that also tells how many threads gave `true`.
  [[nodiscard]] APSE_KERNEL int count(bool vote) const {
#ifdef APSE_DETAIL_ON_DEVICE
    return __syncthreads_count(vote ? 1 : 0);
#else
    const int votes = apse_team_barrier(team_, vote ? 1 : 0);
    if (votes < 0) detail::halt(0, "block: a thread returned while others wait at a barrier");
    return votes;
#endif
  }

 private:
  Shared* shared_;
  int thread_;
  int size_;
  [[maybe_unused]] apse_team* team_;
};

}  // namespace apse
