// Lower bounds on the makespan of every order that begins with some jobs.
#pragma once

#include <apse/view.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "instance.hpp"

namespace pfsp {

enum class Bound : std::uint8_t {
  lb1,  ///< Each machine alone.
  lb2   ///< Each pair of machines (Lageweg, Lenstra and Rinnooy Kan, 1978): slower, but tighter.
};

/// What the bounds need to know of the jobs that are placed.
struct Front {
  std::uint64_t unplaced;  ///< One bit for each job.
  ByMachine done;          ///< When the placed jobs have left.
  ByMachine rest;          ///< The unplaced jobs' times, and the least that must follow them.

  /// Before any job is placed.
  static Front of(const Instance& instance);

  APSE_KERNEL void place(const Instance& instance, unsigned job) {
    append(instance, done, job);
    for (unsigned k = 0; k < instance.machines; ++k) rest[k] -= instance.times[job][k];
    unplaced &= ~(std::uint64_t{1} << job);
  }
};

/// Two machines, and all jobs in the order that is best for those two: Johnson's.
struct MachinePair {
  struct alignas(16) Step {
    unsigned job;
    Time first;
    Time lag;  ///< On the machines between.
    Time second;
  };

  unsigned first;
  unsigned second;
  Time first_tail;
  Time second_tail;
  std::array<Step, kMaxJobs> steps;
};

/// None for lb1.
std::vector<MachinePair> machine_pairs(const Instance& instance, Bound bound);

/// The bound of `front` with `job` placed next; or, as soon as it is sure to be so, any value from
/// `enough` upwards. lb2 is never below lb1, which is therefore tried first.
APSE_KERNEL inline Time bound_after(const Instance& instance, apse::view<const MachinePair> pairs,
                                    const Front& front, unsigned job, Time enough) {
  ByMachine done;  // NOLINT(*-member-init): written before it is read
  Time leaves = 0;
  Time bound = 0;
  for (unsigned k = 0; k < instance.machines; ++k) {
    const Time starts = std::max(front.done[k], leaves);
    leaves = done[k] = starts + instance.times[job][k];
    bound = std::max(bound, starts + front.rest[k]);
  }

  const std::uint64_t unplaced = front.unplaced & ~(std::uint64_t{1} << job);
  for (const MachinePair& pair : pairs) {
    if (bound >= enough) break;
    Time first = done[pair.first];
    Time second = done[pair.second];
    for (unsigned i = 0; i < instance.jobs; ++i) {
      const MachinePair::Step step = pair.steps[i];
      if ((unplaced >> step.job & 1U) == 0) continue;
      first += step.first;
      second = std::max(second, first + step.lag) + step.second;
    }
    bound = std::max(bound, std::max(first + pair.first_tail, second + pair.second_tail));
  }
  return bound;
}

}  // namespace pfsp
