// CG of the NAS Parallel Benchmarks, by Bailey and others: inverse iteration on a random sparse
// matrix, with conjugate gradients as its solver.
#pragma once

#include "irregular/sparse_matrix.hpp"
#include "irregular/workloads.hpp"

namespace irregular {

inline constexpr int kCgSteps = 25;

/// Each is at the owner of its row. Repeats of a position are not yet added up.
dist::array<Entry> cg_entries(const CgProblem& problem, const dist::domain<1>& rows);

/// Brings z near the solution of A z = x, in a fixed number of steps.
class Solver {
 public:
  /// All three must outlive it.
  Solver(SparseMatrix& a, dist::array<double>& z, const dist::array<double>& x);
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;
  ~Solver() = default;

  /// For the values that x has now.
  void solve() { steps_.replay(); }

 private:
  dist::array<double> r_;
  dist::array<double> p_;
  dist::array<double> q_;
  Sum rho_;
  Sum pq_;
  Sum next_;
  dist::graph steps_;
};

}  // namespace irregular
