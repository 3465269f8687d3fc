// Branch and bound over a work pool.
#pragma once

#include <apse/dist/shared_minimum.hpp>
#include <apse/dist/work_pool.hpp>

#include <cstdint>

#include "bounds.hpp"
#include "branch.hpp"
#include "instance.hpp"

namespace pfsp {

inline constexpr std::int64_t kBatch = 1 << 15;
inline constexpr std::int64_t kLeastSteal = 1 << 8;

/// The shortest makespan so far, and its order.
using Best = apse::dist::shared_minimum<Time, Order>;

/// If `Best` starts at the optimum, these are the same in whatever order the nodes are visited.
struct Counts {
  std::uint64_t tree = 0;    ///< Children that were kept.
  std::uint64_t leaves = 0;  ///< Children with every job placed.

  friend Counts operator+(Counts a, Counts b) { return {a.tree + b.tree, a.leaves + b.leaves}; }
};

/// Lowers `best` to the shortest order below the nodes in the pool, if there is a shorter one.
Counts search(apse::dist::work_pool<Node>& pool, const Instance& instance, Bound bound,
              const Best& best);

}  // namespace pfsp
