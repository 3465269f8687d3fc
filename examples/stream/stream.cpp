// BabelStream's five kernels (Deakin, McIntosh-Smith et al.), over all GPUs of the job.
#include <apse/dist.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "sweeps/sweeps.hpp"

namespace stream {

namespace dist = apse::dist;
using Array = dist::array<double>;

constexpr double kScale = 0.4;

/// The largest relative error, in machine epsilons.
double error_of(const Array& values, double expected) {
  return reduce(apse::op::max, abs(values - expected) / expected) /
         std::numeric_limits<double>::epsilon();
}

/// Repeats the rounds on three numbers.
bool is_right(const Array& a, const Array& b, const Array& c, double product, int rounds) {
  double one_a = 0.1;
  double one_b = 0;
  double one_c = 0;
  for (int round = 0; round < rounds; ++round) {
    one_b = kScale * one_a;
    one_c = one_a + one_b;
    one_a = one_b + kScale * one_c;
  }
  // Where a multiplication and an addition fuse, each round may differ in its last bit.
  const double allowed = std::max(100, rounds);
  const double expected = one_a * one_b * static_cast<double>(a.size());
  return error_of(a, one_a) <= allowed && error_of(b, one_b) <= allowed &&
         error_of(c, one_c) <= allowed &&
         std::fabs(product / expected - 1) <= 1e7 * std::numeric_limits<double>::epsilon();
}

sweeps::Outcome solve(const sweeps::Problem& problem) {
  const dist::domain<1> indices = dist::block(problem.n, problem.places);
  Array a(indices, 0.1);
  Array b(indices, 0.2);
  Array c(indices, 0.0);
  double product = 0;

  sweeps::Outcome outcome{
      false, 0, {{"copy", 0}, {"mul", 0}, {"add", 0}, {"triad", 0}, {"dot_rate", 0}}};
  for (int round = 0; round < problem.iterations; ++round) {
    auto rate = outcome.figures.begin();
    const auto time = [&](int arrays, const auto& kernel) {
      const double seconds = sweeps::seconds_of([&] {
        kernel();
        apse::fence();
      });
      const double gigabytes = 8e-9 * arrays * static_cast<double>(problem.n);
      // The second round replaces the first, which warms up.
      *rate = {rate->key, std::max(round > 1 ? rate->value : 0, gigabytes / seconds), "GB/s"};
      ++rate;
      outcome.seconds += seconds;
    };
    time(2, [&] { c = a; });
    time(2, [&] { b = kScale * c; });
    time(3, [&] { c = a + b; });
    time(3, [&] { a = b + kScale * c; });
    time(2, [&] { product = reduce(apse::op::sum, a * b); });
    problem.report(round + 1);
  }
  outcome.valid = is_right(a, b, c, product, problem.iterations);
  outcome.figures.insert(
      outcome.figures.end(),
      {{"a", a.get({0})}, {"b", b.get({0})}, {"c", c.get({0})}, {"dot", product}});
  return outcome;
}

}  // namespace stream

int main(int argc, char** argv) {
  return sweeps::main(argc, argv, "Measures memory bandwidth with BabelStream's kernels.",
                      {"Doubles in each of the three arrays", 1 << 25, 1, std::int64_t{1} << 48},
                      {"Rounds of the five kernels", 100, 1, 5000}, stream::solve);
}
