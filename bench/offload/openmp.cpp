// OpenMP's round trips, a large mapping, and Triad on what is mapped.
#include <omp.h>

#include <memory>

#include "jobs.hpp"

namespace bench::offload {
namespace {

void trip(std::int64_t* values, std::int64_t count) {
#pragma omp target teams distribute parallel for simd map(tofrom : values[:count])
  for (std::int64_t i = 0; i < count; ++i) values[i] += i;
}

void trip_with_32_teams(std::int64_t* values, std::int64_t count) {
#pragma omp target teams distribute parallel for simd num_teams(32) map(tofrom : values[:count])
  for (std::int64_t i = 0; i < count; ++i) values[i] += i;
}

double time_trips_of_4_threads(std::int64_t count, Seconds length) {
  return time_trips(length, [&](Clock::time_point end) {
    std::int64_t trips = 0;
#pragma omp parallel num_threads(4) reduction(+ : trips)
    trips += make_trips(trip, count, end);
    return trips;
  });
}

/// It also waits for the uploads before it.
void expect_a_device() {
  int is_host = 1;
#pragma omp target map(from : is_host)
  is_host = omp_is_initial_device();
  expect(is_host == 0, "regions run on a device");
}

/// Two arrays of ordinary memory. They stay mapped, so that no later mapping can reuse their place.
class Mapped {
 public:
  explicit Mapped(std::int64_t count) : count_{count}, sums_{allocate()}, terms_{allocate()} {
    double* const sums = sums_.get();
    double* const terms = terms_.get();
#pragma omp parallel for
    for (std::int64_t i = 0; i < count; ++i) sums[i] = terms[i] = static_cast<double>(i);
    expect_a_device();
    const Clock::time_point start = Clock::now();
#pragma omp target enter data map(to : sums[:count], terms[:count])
    expect_a_device();
    mapping_rate_ = rate(2, start);
    triad();
    check();
  }

  [[nodiscard]] double mapping_rate() const { return mapping_rate_; }

  double triad_rate(Seconds length) {
    const std::int64_t before = triads_;
    const Clock::time_point start = Clock::now();
    do {
      triad();
    } while (Clock::now() - start < length);
    const double result = rate(3 * (triads_ - before), start);
    check();
    return result;
  }

 private:
  using Array = std::unique_ptr<double[]>;

  [[nodiscard]] Array allocate() const {
    return std::make_unique_for_overwrite<double[]>(static_cast<std::size_t>(count_));
  }

  /// In GB/s.
  [[nodiscard]] double rate(std::int64_t arrays, Clock::time_point start) const {
    return 8e-9 * static_cast<double>(arrays * count_) / Seconds{Clock::now() - start}.count();
  }

  void triad() {
    double* const sums = sums_.get();
    const double* const terms = terms_.get();
    const std::int64_t count = count_;
#pragma omp target teams distribute parallel for simd
    for (std::int64_t i = 0; i < count; ++i) sums[i] += 3 * terms[i];
    ++triads_;
  }

  void check() {
    double* const sums = sums_.get();
#pragma omp target update from(sums[:count_])
    std::int64_t wrong = 0;
#pragma omp parallel for reduction(+ : wrong)
    for (std::int64_t i = 0; i < count_; ++i)
      wrong += sums[i] != static_cast<double>(i * (1 + 3 * triads_)) ? 1 : 0;
    expect(wrong == 0, "both arrays were mapped, and every Triad has changed every element");
  }

  std::int64_t count_;
  Array sums_;
  Array terms_;
  std::int64_t triads_ = 0;
  double mapping_rate_ = 0;
};

/// With that many elements in both arrays together.
Mapped& mapped(std::int64_t count) {
  static std::map<std::int64_t, Mapped> by_count;
  return by_count.try_emplace(count, count / 2).first->second;
}

int run(int argc, char** argv) {
  expect_a_device();
  return run_jobs(
      argc, argv,
      {{"trip", time_trips_of<trip>},
       {"trip-4-threads", time_trips_of_4_threads},
       {"trip-32-teams", time_trips_of<trip_with_32_teams>},
       {"map", [](std::int64_t count, Seconds) { return mapped(count).mapping_rate(); }},
       {"triad",
        [](std::int64_t count, Seconds length) { return mapped(count).triad_rate(length); }}});
}

}  // namespace
}  // namespace bench::offload

int main(int argc, char** argv) { return bench::offload::run(argc, argv); }
