#include "bounds.hpp"

#include <limits>
#include <numeric>
#include <utility>

namespace pfsp {
namespace {

/// Of `job` on the machines from `first` to before `last`.
Time time_on(const Instance& instance, unsigned job, unsigned first, unsigned last) {
  return std::accumulate(instance.times[job].begin() + first, instance.times[job].begin() + last,
                         0);
}

/// The least that any job, placed or not, needs after it has left `machine`.
Time tail(const Instance& instance, unsigned machine) {
  Time least = std::numeric_limits<Time>::max();
  for (unsigned job = 0; job < instance.jobs; ++job) {
    least = std::min(least, time_on(instance, job, machine + 1, instance.machines));
  }
  return least;
}

MachinePair pair_of(const Instance& instance, unsigned first, unsigned second) {
  MachinePair pair{first, second, tail(instance, first), tail(instance, second), {}};
  for (unsigned job = 0; job < instance.jobs; ++job) {
    pair.steps[job] = {job, instance.times[job][first], time_on(instance, job, first + 1, second),
                       instance.times[job][second]};
  }
  const auto rank = [](const MachinePair::Step& step) {
    return step.first < step.second ? std::pair{0, step.first + step.lag}
                                    : std::pair{1, -(step.second + step.lag)};
  };
  std::sort(pair.steps.begin(), pair.steps.begin() + instance.jobs,
            [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
  return pair;
}

}  // namespace

Front Front::of(const Instance& instance) {
  Front front{(std::uint64_t{1} << instance.jobs) - 1, {}, {}};
  for (unsigned k = 0; k < instance.machines; ++k) {
    front.rest[k] = tail(instance, k);
    for (unsigned job = 0; job < instance.jobs; ++job) front.rest[k] += instance.times[job][k];
  }
  return front;
}

std::vector<MachinePair> machine_pairs(const Instance& instance, Bound bound) {
  std::vector<MachinePair> pairs;
  if (bound == Bound::lb1) return pairs;
  // Machines that are far apart tend to prune, and then the other pairs are skipped.
  for (unsigned distance = instance.machines - 1; distance > 0; --distance) {
    for (unsigned first = 0; first + distance < instance.machines; ++first) {
      pairs.push_back(pair_of(instance, first, first + distance));
    }
  }
  return pairs;
}

}  // namespace pfsp
