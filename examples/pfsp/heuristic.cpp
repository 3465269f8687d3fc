#include "heuristic.hpp"

#include <algorithm>
#include <cstddef>
#include <limits>
#include <numeric>
#include <random>

namespace pfsp {
namespace {

/// Puts `job` where it costs least, and returns the makespan. The times before and after each gap
/// are found once for all gaps (Taillard, 1990).
Time insert_best(const Instance& instance, Order& order, unsigned job) {
  std::array<ByMachine, kMaxJobs> after;  // NOLINT(*-member-init): written before it is read
  after[order.size()] = {};
  for (std::size_t gap = order.size(); gap-- > 0;) {
    Time later = 0;
    for (unsigned k = instance.machines; k-- > 0;) {
      later = after[gap][k] = std::max(after[gap + 1][k], later) + instance.times[order[gap]][k];
    }
  }

  ByMachine before{};
  Time least = std::numeric_limits<Time>::max();
  std::size_t best_gap = 0;
  for (std::size_t gap = 0; gap <= order.size(); ++gap) {
    Time leaves = 0;
    Time total = 0;
    for (unsigned k = 0; k < instance.machines; ++k) {
      leaves = std::max(before[k], leaves) + instance.times[job][k];
      total = std::max(total, leaves + after[gap][k]);
    }
    if (total < least) {
      least = total;
      best_gap = gap;
    }
    if (gap < order.size()) append(instance, before, order[gap]);
  }
  order.insert(order.begin() + static_cast<std::ptrdiff_t>(best_gap), job);
  return least;
}

/// Takes `count` jobs out by chance, inserts them again, and returns the makespan.
Time rebuild(const Instance& instance, Order& order, unsigned count, std::minstd_rand& random) {
  Order removed;
  while (removed.size() < count && !order.empty()) {
    const auto victim = order.begin() + static_cast<std::ptrdiff_t>(random() % order.size());
    removed.push_back(*victim);
    order.erase(victim);
  }
  Time total = 0;
  for (const unsigned job : removed) total = insert_best(instance, order, job);
  return total;
}

}  // namespace

Order good_order(const Instance& instance) {
  constexpr int kRounds = 2000;
  constexpr unsigned kJobsToShake = 4;

  Order by_length(instance.jobs);
  std::iota(by_length.begin(), by_length.end(), 0U);
  std::stable_sort(by_length.begin(), by_length.end(), [&](unsigned a, unsigned b) {
    return makespan(instance, {a}) > makespan(instance, {b});
  });
  Order best;
  Time least = 0;
  for (const unsigned job : by_length) least = insert_best(instance, best, job);

  std::minstd_rand random;
  Order current = best;
  for (int round = 0; round < kRounds; ++round) {
    Order next = current;
    Time total = rebuild(instance, next, kJobsToShake, random);
    for (unsigned i = 0; i < instance.jobs; ++i) total = rebuild(instance, next, 1, random);
    // Going on from a slightly worse order is the way out of a local optimum.
    if (total <= least + least / 128) current = next;
    if (total < least) {
      least = total;
      best = next;
    }
  }
  return best;
}

}  // namespace pfsp
