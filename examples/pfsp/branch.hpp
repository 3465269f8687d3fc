// The two kernels that turn a batch of nodes into the children that are worth keeping.
#pragma once

#include <apse/kernel_atomic.hpp>
#include <apse/view.hpp>

#include <array>
#include <cstdint>
#include <numeric>

#include "bounds.hpp"
#include "instance.hpp"

namespace pfsp {

/// The first `depth` jobs are placed, and the others follow in no particular order.
struct alignas(4) Node {
  std::array<std::uint8_t, kMaxJobs> jobs;
  std::uint8_t depth;

  static Node root() {
    Node node{};
    std::iota(node.jobs.begin(), node.jobs.end(), std::uint8_t{0});
    return node;
  }
};

/// What came of one batch.
struct Tally {
  std::uint32_t kept = 0;
  std::uint32_t leaves = 0;
  /// The makespan in the upper half and the parent's index in the lower, so one atomic keeps both.
  std::uint64_t best_leaf = ~std::uint64_t{0};

  [[nodiscard]] Time best_makespan() const { return static_cast<Time>(best_leaf >> 32U); }
  [[nodiscard]] std::uint32_t best_parent() const { return static_cast<std::uint32_t>(best_leaf); }
};

/// One iteration for each parent: what all its children have in common.
struct FindFronts {
  const Instance* instance = nullptr;
  Front empty{};
  apse::view<const Node> parents;
  apse::view<Front> fronts;

  APSE_KERNEL void operator()(std::int64_t i) const {
    const Node& parent = parents[i];
    Front front = empty;
    for (unsigned d = 0; d < parent.depth; ++d) front.place(*instance, parent.jobs[d]);
    fronts[i] = front;
  }
};

/// One iteration for each parent and job.
struct Branch {
  const Instance* instance = nullptr;
  apse::view<const MachinePair> pairs;
  Time best = 0;
  apse::view<const Node> parents;
  apse::view<const Front> fronts;
  apse::view<Node> children;
  Tally* tally = nullptr;

  APSE_KERNEL void operator()(std::int64_t i) const {
    const auto index = static_cast<unsigned>(i) / instance->jobs;
    const auto position = static_cast<unsigned>(i) % instance->jobs;
    const Node& parent = parents[index];
    if (position < parent.depth) return;
    const std::uint8_t job = parent.jobs[position];

    if (parent.depth + 1U == instance->jobs) {
      ByMachine done = fronts[index].done;
      append(*instance, done, job);
      const auto total = static_cast<std::uint64_t>(done[instance->machines - 1]);
      apse::kernel::atomic_add(&tally->leaves, 1);
      apse::kernel::atomic_min(&tally->best_leaf, total << 32U | index);
    } else if (bound_after(*instance, pairs, fronts[index], job, best) < best) {
      Node& child = children[apse::kernel::atomic_add(&tally->kept, 1)];
      child = parent;
      child.jobs[position] = parent.jobs[parent.depth];
      child.jobs[child.depth++] = job;
    }
  }
};

}  // namespace pfsp
