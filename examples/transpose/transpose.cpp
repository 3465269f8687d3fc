// Transposes a matrix that is spread over all GPUs of the job, after Van der Wijngaart, Mattson et
// al.
#include "transpose/transpose.hpp"

#include <apse/dist.hpp>

#include <cmath>

namespace transpose {

namespace dist = apse::dist;
using In = apse::view<const double, 2>;
using Out = apse::view<double, 2>;
using Index = std::int64_t;

sweeps::Outcome solve(const sweeps::Problem& problem) {
  const Index n = problem.n;
  // Whole rows, so that every place trades a tile with every other.
  const dist::domain<2> rows = dist::block(apse::domain{n, n}, problem.places, {0, 1});
  dist::array<double, 2> source(rows, apse::uninitialized);
  dist::array<double, 2> turned(rows, apse::uninitialized);
  dist::array<double, 2> result(rows);

  forall(rows, views(source), [=](Out a) {
    return [=] APSE_KERNEL(Index i, Index j) { a(i, j) = static_cast<double>(i * n + j); };
  });

  const double seconds = sweeps::time_sweeps(problem, [&] {
    turned = source[apse::all].transposed();
    forall(rows, views(source, result, turned), [](Out a, Out b, In t) {
      return [=] APSE_KERNEL(Index i, Index j) {
        b(i, j) += t(i, j);
        a(i, j) += 1;
      };
    });
  });

  const double times = problem.iterations + 1;
  apse::sum<double> total;
  forall(rows, views(result), with(total), [=](In b) {
    return [=] APSE_KERNEL(Index j, Index i, apse::sum<double> & error) {
      const double expected = static_cast<double>(i * n + j) * times + (times - 1) * times / 2;
      error += std::fabs(b(j, i) - expected);
    };
  });
  const double gigabytes = 16e-9 * static_cast<double>(rows.size()) * problem.iterations;
  return {total.value() < 1e-8,
          seconds,
          {{"rate", gigabytes / seconds, "GB/s"}, {"error", total.value()}}};
}

}  // namespace transpose
