// What the examples that sweep over distributed arrays share: stream, stencil and transpose.
#pragma once

#include <apse/event.hpp>
#include <apse/place.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace sweeps {

struct Problem {
  std::int64_t n;
  int iterations;
  std::vector<apse::place> places;
  /// Told how many iterations are done.
  std::function<void(int)> report = [](int /*done*/) {};
};

struct Figure {
  std::string key;
  double value;
  std::string unit{};
};

struct Outcome {
  bool valid;
  double seconds;  ///< Of the timed iterations.
  std::vector<Figure> figures;
};

template <class Work>
double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// One sweep to warm up, and then the problem's iterations, which are timed. A sweep may be queued.
template <class Sweep>
double time_sweeps(const Problem& problem, const Sweep& sweep) {
  constexpr int kSweepsInAReport = 16;  // A wait leaves the GPUs idle for a moment.
  sweep();
  apse::fence();
  return seconds_of([&] {
    for (int done = 1; done <= problem.iterations; ++done) {
      sweep();
      if (done % kSweepsInAReport != 0 && done < problem.iterations) continue;
      apse::fence();
      problem.report(done);
    }
  });
}

/// A number that the command line can change.
struct Option {
  const char* meaning;
  std::int64_t usual;
  std::int64_t least;
  std::int64_t most;
};

/// Solves the problem on all GPUs of the job, and prints the outcome. Returns the exit code.
int main(int argc, char** argv, const char* description, Option n, Option iterations,
         Outcome (*solve)(const Problem&));

}  // namespace sweeps
