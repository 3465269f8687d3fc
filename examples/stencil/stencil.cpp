// A star-shaped stencil over all GPUs of the job, after Van der Wijngaart, Mattson et al.
#include "stencil/stencil.hpp"

#include <apse/dist.hpp>

#include <cmath>

namespace stencil {

namespace dist = apse::dist;
using In = apse::view<const double, 2>;
using Out = apse::view<double, 2>;
using Index = std::int64_t;

sweeps::Outcome solve(const sweeps::Problem& problem) {
  const dist::domain<2> grid = dist::block(apse::domain{problem.n, problem.n}, problem.places);
  const dist::domain<2> inner = grid.interior(kRadius);
  dist::array<double, 2> input(grid, dist::halo{kRadius}.without_corners());
  dist::array<double, 2> output(grid);

  forall(grid, views(input), [](Out in) {
    return [=] APSE_KERNEL(Index i, Index j) { in(i, j) = static_cast<double>(i + j); };
  });

  dist::graph sweep{
      grid, [&] {
        // Like the original, the timed loops do not check their indices.
        forall(inner, views(with_halo(input), output).unchecked(), [](In in, Out out) {
          return [=] APSE_KERNEL(Index i, Index j) {
            double sum = 0;
            for (int k = 1; k <= kRadius; ++k) {
              sum +=
                  (in(i + k, j) - in(i - k, j) + in(i, j + k) - in(i, j - k)) / (2 * k * kRadius);
            }
            out(i, j) += sum;
          };
        });
        forall(grid, views(input).unchecked(),
               [](Out in) { return [=] APSE_KERNEL(Index i, Index j) { in(i, j) += 1; }; });
      }};
  const double seconds = sweeps::time_sweeps(problem, [&] { sweep.replay(); });

  // A stale halo gives errors that cancel in the mean, so each point is checked too.
  const double expected = 2.0 * (problem.iterations + 1);
  apse::sum<double> total;
  apse::max<double> worst;
  forall(inner, views(output), with(total, worst), [=](In out) {
    return [=] APSE_KERNEL(Index i, Index j, apse::sum<double> & sum, apse::max<double> & error) {
      sum += std::fabs(out(i, j));
      error.take(std::fabs(out(i, j) - expected));
    };
  });
  const auto points = static_cast<double>(inner.size());
  const double norm = total.value() / points;
  const double gigaflops = 1e-9 * (8 * kRadius + 3) * points * problem.iterations;
  return {std::fabs(norm - expected) <= 1e-8 && worst.value() <= 1e-8,
          seconds,
          {{"rate", gigaflops / seconds, "GFlop/s"}, {"norm", norm}}};
}

}  // namespace stencil
