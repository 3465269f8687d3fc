// One product of a matrix from a file with a vector.
#include <apse/interop/span.hpp>

#include <algorithm>
#include <cmath>
#include <span>
#include <stdexcept>
#include <string>

#include "irregular/sparse_matrix.hpp"
#include "irregular/workloads.hpp"

namespace irregular {
namespace {

dist::array<double> counting_from_one(const dist::domain<1>& indices) {
  dist::array<double> numbers(indices, 1);
  inclusive_scan(op::sum, numbers, numbers);
  return numbers;
}

}  // namespace

SpmvOutcome run_spmv(const EntryList& matrix) {
  if (std::max(matrix.rows, matrix.columns) > SparseMatrix::kMostRows) {
    throw std::runtime_error{"the matrix has more than " + std::to_string(SparseMatrix::kMostRows) +
                             " rows or columns"};
  }
  dist::array<Entry> entries(dist::block(std::ssize(matrix.entries)));
  entries = apse::as_slice(std::span{matrix.entries});
  const dist::array<double> x = counting_from_one(dist::block(matrix.columns));
  SparseMatrix a{dist::block(matrix.rows), x, entries};
  dist::array<double> y(a.rows());
  Sum weighted{a.rows()};
  a.multiply(y, x, counting_from_one(a.rows()), weighted);
  const SpmvOutcome outcome{a.entry_count(), reduce(op::sum, y), weighted.value()};
  if (!std::isfinite(outcome.sum) || !std::isfinite(outcome.weighted_sum))
    throw std::runtime_error{"the product's sums are too large for a double"};
  return outcome;
}

}  // namespace irregular
