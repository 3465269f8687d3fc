// The loop as it is written with Apse, and how the rounds of any variant are run and checked.
#pragma once

#include <apse/apse.hpp>

#include <algorithm>
#include <atomic>
#include <vector>

#include "benchmarks/loop/variant.hpp"

namespace bench::loop {

inline constexpr std::int64_t kTimedValue = 3;

template <bool Waits>
class NaiveApse final : public Worker {
 public:
  explicit NaiveApse(apse::place gpu) : gpu_{gpu} {}

  void run(Round& round) override {
    const apse::array<std::int64_t> a(kElements, round.value);
    round.host_array_is_made();
    const auto copy_here = [&] {
      const apse::array<std::int64_t> a_d = a;  // NOLINT(*-unnecessary-copy-*): to the GPU
      if (round.read_back != nullptr) apse::check(apse_get(round.read_back, a_d.ptr(), kBytes));
    };
    if constexpr (Waits) {
      apse::on(gpu_, copy_here);
    } else {
      apse::begin_on(gpu_, copy_here);
    }
  }
  void finish() override { apse::fence(); }

 private:
  apse::place gpu_;
};

/// Uses a value that no earlier round has, so that stale memory cannot pass.
inline void check_round(Worker& worker) {
  static std::atomic<std::int64_t> last_value{kTimedValue};
  std::vector<std::int64_t> arrived(kElements);
  Round round{++last_value, arrived.data()};
  worker.run(round);
  worker.finish();
  expect(std::count(arrived.begin(), arrived.end(), round.value) == kElements,
         "the device array holds what the host array held");
}

/// Returns the sum of t1.
inline double run_rounds(Worker& worker, int rounds) {
  double t1 = 0;
  for (int i = 0; i < rounds; ++i) {
    Round round{kTimedValue};
    worker.run(round);
    t1 += round.t1;
  }
  worker.finish();
  return t1;
}

}  // namespace bench::loop
