// What the programs of the benchmark `compilers` share. They do not call Apse, so that one binary
// runs on either runtime.
//
//   PROGRAM SECONDS WORK/BYTES...
//
// prints a figure for each job, and then "apse" if Apse has done the work, or else "other". Each
// loop is timed for SECONDS. A wrong answer ends the program with status 1.
#pragma once

#include <dlfcn.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace bench::offload {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// Gives its figure for `count` elements of 8 bytes.
using Work = double (*)(std::int64_t count, Seconds length);

inline void expect(bool holds, const char* claim) {
  if (holds) return;
  static_cast<void>(std::fprintf(stderr, "wrong result: expected that %s\n", claim));
  std::_Exit(EXIT_FAILURE);
}

/// Has `trip(values, count)` add each element's index to it, with new values each time, until
/// `end`. Returns the number of trips.
template <class Trip>
std::int64_t make_trips(Trip trip, std::int64_t count, Clock::time_point end) {
  std::vector<std::int64_t> memory(static_cast<std::size_t>(count));
  std::int64_t* const values = memory.data();
  std::int64_t trips = 0;
  do {
    ++trips;
    for (std::int64_t i = 0; i < count; ++i) values[i] = trips;
    trip(values, count);
    const std::int64_t probe = count - 1 - trips * 97 % count;
    expect(values[probe] == trips + probe, "every trip brings its result back");
  } while (Clock::now() < end);
  for (std::int64_t i = 0; i < count; ++i)
    expect(values[i] == trips + i, "the last trip has changed every element");
  return trips;
}

/// Microseconds for each of the trips that `make(end)` counts, once warm.
template <class Make>
double time_trips(Seconds length, Make make) {
  const auto after = [](Seconds time) {
    return Clock::now() + std::chrono::duration_cast<Clock::duration>(time);
  };
  make(Clock::now());  // The first may have to start the runtime.
  make(after(length / 2));
  const Clock::time_point start = Clock::now();
  const std::int64_t trips = make(after(length));
  return 1e6 * Seconds{Clock::now() - start}.count() / static_cast<double>(trips);
}

template <auto Trip>
double time_trips_of(std::int64_t count, Seconds length) {
  return time_trips(length, [&](Clock::time_point end) { return make_trips(Trip, count, end); });
}

inline bool apse_is_running() {
  void* const library = dlopen("libapse.so.0", RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return false;
  return reinterpret_cast<std::int32_t (*)()>(dlsym(library, "apse_locale_count"))() > 0;
}

inline int run_jobs(int argc, char** argv, const std::map<std::string, Work>& works) try {
  const std::vector<std::string> words(argv, argv + argc);
  const Seconds length{std::stod(words.at(1))};
  for (const std::string& job : std::span{words}.subspan(2)) {
    const std::size_t slash = job.find('/');
    const std::int64_t count = std::stoll(job.substr(slash + 1)) / 8;
    if (count < 2) throw std::invalid_argument{job};
    std::printf("%g\n", works.at(job.substr(0, slash))(count, length));
  }
  std::puts(apse_is_running() ? "apse" : "other");
  return EXIT_SUCCESS;
} catch (const std::logic_error&) {
  static_cast<void>(std::fprintf(stderr, "usage: %s SECONDS WORK/BYTES...\n", argv[0]));
  return 2;
}

}  // namespace bench::offload
