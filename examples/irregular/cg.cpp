#include "irregular/cg.hpp"

#include <apse/interop/span.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

namespace irregular {
namespace {

using Vector = dist::array<double>;

/// z += alpha p and r -= alpha q, and the new r.r, in one pass.
void advance(Vector& z, Vector& r, const Vector& p, const Vector& q, const Sum& rho, const Sum& pq,
             Sum& next) {
  const auto top = rho.global();
  const auto bottom = pq.global();
  forall(z.distributed_domain(), views(z, r, p, q).unchecked(), into(next),
         [=](view<double> zs, view<double> rs, view<const double> ps, view<const double> qs) {
           return [=] APSE_KERNEL(Index i, apse::sum<double> & total) {
             // A small system may be solved before the last step.
             const double alpha = top.value() != 0 ? top.value() / bottom.value() : 0;
             const double residual = rs[i] - alpha * qs[i];
             zs[i] += alpha * ps[i];
             rs[i] = residual;
             total += residual * residual;
           };
         });
}

}  // namespace

Solver::Solver(SparseMatrix& a, Vector& z, const Vector& x)
    : r_{a.rows()},
      p_{a.rows()},
      q_{a.rows()},
      rho_{a.rows()},
      pq_{a.rows()},
      next_{a.rows()},
      steps_{a.rows(), [&] {
               z.fill(0);
               r_ = x;
               p_ = x;
               reduce(r_ * r_, into(rho_));
               for (int step = 0; step < kCgSteps; ++step) {
                 a.multiply(q_, p_, p_, pq_);
                 advance(z, r_, p_, q_, rho_, pq_, next_);
                 p_ = r_ + where(rho_ != 0, next_ / rho_, 0) * p_;
                 swap(rho_, next_);
               }
             }} {}

namespace {

struct Term {
  Index position;  ///< Negative in one that only fills its vector up.
  double value;
};

/// The sparse vectors, with `nonzeros + 1` terms each. A draw may be dropped, so no vector can be
/// made before those in front of it.
std::vector<Term> cg_vectors(const CgProblem& problem) {
  const auto reach = static_cast<double>(std::bit_ceil(static_cast<Word>(problem.n)));
  NasRandom random{1};
  std::vector<Term> all;
  for (const Index i : range{problem.n}) {
    const Index first = std::ssize(all);
    const auto find = [&](Index position) {
      return std::ranges::find(all.begin() + first, all.end(), position, &Term::position);
    };
    while (std::ssize(all) < first + problem.nonzeros) {
      const double value = random.real();
      const auto position = static_cast<Index>(reach * random.real());
      if (position < problem.n && find(position) == all.end()) all.push_back({position, value});
    }
    if (const auto own = find(i); own != all.end()) own->position = -1;
    all.push_back({i, 0.5});
  }
  return all;
}

}  // namespace

dist::array<Entry> cg_entries(const CgProblem& problem, const dist::domain<1>& rows) {
  const std::vector<Term> vectors = cg_vectors(problem);
  dist::array<Term> terms(dist::replicated(std::ssize(vectors), rows.places()),
                          apse::uninitialized);
  terms = apse::as_slice(std::span{vectors});
  const Index length = problem.nonzeros + 1;
  const double decay = std::pow(0.1, 1 / static_cast<double>(problem.n));
  const double diagonal = 0.1 - problem.shift;

  dist::vector<Entry> entries{rows};
  forall(rows, append_to(entries), views(terms),
         [=](dist::appender<Entry> out, view<const Term> term) {
           return [=] APSE_KERNEL(Index i) {
             const double scale = std::pow(decay, static_cast<double>(i));
             out.push(i, {i, i, diagonal});
             for (Index k = 0; k < length * length; ++k) {
               const Term row = term[i * length + k / length];
               const Term column = term[i * length + k % length];
               if (row.position >= 0 && column.position >= 0)
                 out.push(row.position,
                          {row.position, column.position, scale * row.value * column.value});
             }
           };
         });
  return std::move(entries.items());
}

CgOutcome run_cg(const CgProblem& problem) {
  const dist::domain<1> rows = dist::block(problem.n);
  dist::array<double> x(rows, 1);
  dist::array<double> z(rows);
  dist::array<double> product(rows);
  SparseMatrix a{rows, x, cg_entries(problem, rows)};
  Solver solver{a, z, x};
  Sum unused{rows};
  CgOutcome outcome{0, 0, a.entry_count(), 0};
  const auto round = [&] {
    solver.solve();
    a.multiply(product, z, z, unused);
    outcome.residual = std::sqrt(reduce(op::sum, (x - product) * (x - product)));
    outcome.zeta = problem.shift + 1 / reduce(op::sum, x * z);
    x = z / std::sqrt(reduce(op::sum, z * z));
  };
  round();
  x.fill(1);
  outcome.seconds = seconds_of([&] {
    for (Index k = 0; k < problem.rounds; ++k) round();
  });
  return outcome;
}

}  // namespace irregular
