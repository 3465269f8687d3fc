// The permutation flow shop: jobs pass in one common order through a row of machines.
#pragma once

#include <apse/view.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace pfsp {

using Time = std::int32_t;

// Nodes have a fixed size, and no sum of times overflows.
inline constexpr unsigned kMaxJobs = 50;
inline constexpr unsigned kMaxMachines = 20;
inline constexpr Time kMaxTime = 1'000'000;

using ByMachine = std::array<Time, kMaxMachines>;
/// Jobs, counted from 0.
using Order = std::vector<unsigned>;

struct Instance {
  unsigned jobs = 0;
  unsigned machines = 0;
  std::array<ByMachine, kMaxJobs> times{};  ///< By job.

  friend bool operator==(const Instance&, const Instance&) = default;
};

/// Lets `job` follow those that have kept each machine busy until `done`.
APSE_KERNEL inline void append(const Instance& instance, ByMachine& done, unsigned job) {
  Time leaves = 0;
  for (unsigned k = 0; k < instance.machines; ++k) {
    leaves = done[k] = std::max(done[k], leaves) + instance.times[job][k];
  }
}

/// When the last job of `order` leaves the last machine.
Time makespan(const Instance& instance, const Order& order);

/// By the generator of E. Taillard, "Benchmarks for basic scheduling problems", EJOR 64, 1993.
Instance generate(unsigned jobs, unsigned machines, std::int64_t seed);

struct Benchmark {
  std::size_t number;
  Instance instance;
  Time optimum;
};

/// His instances "ta001" to "ta020", with or without the letters and zeros.
std::optional<Benchmark> taillard(std::string_view name);

}  // namespace pfsp
