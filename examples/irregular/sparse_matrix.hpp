// A sparse matrix whose rows are spread over the GPUs.
#pragma once

#include <cstdint>
#include <optional>

#include "irregular/matrix_market.hpp"
#include "irregular/numbers.hpp"

namespace irregular {

using Sum = dist::scalar<apse::sum<double>>;

/// Where each row's entries are in an array that is sorted by row.
struct RowBounds {
  RowBounds(const dist::domain<1>& rows, const dist::array<int>& row_of_entry);

  dist::array<Index> starts;
  dist::array<Index> ends;
};

/// The columns are cut into panels, and a row's entries in one panel are a segment. Each place
/// keeps its segments panel by panel, so a product reads only as much of x at a time as fits a
/// cache.
class SparseMatrix {
 public:
  static constexpr Index kMostRows = INT32_MAX;

  /// The rows are in blocks. The entries may be anywhere and in any order. Those at the same
  /// position are added up. It multiplies vectors that are distributed as `x` is.
  SparseMatrix(const dist::domain<1>& rows, const dist::array<double>& x,
               const dist::array<Entry>& entries)
      : SparseMatrix{x, Merged{rows, x.size(), entries}} {}

  [[nodiscard]] const dist::domain<1>& rows() const { return rows_; }
  [[nodiscard]] Index entry_count() const { return values_.size(); }
  [[nodiscard]] Index panel_count() const { return panels_; }
  [[nodiscard]] int lanes() const { return lanes_; }

  /// y = A x, and in the same pass the dot product w.y. y is another array than x.
  void multiply(dist::array<double>& y, const dist::array<double>& x, const dist::array<double>& w,
                Sum& dot);

 private:
  /// One entry for each position, sorted by segment and column.
  struct Merged {
    Merged(dist::domain<1> all_rows, Index column_count, const dist::array<Entry>& entries);

    dist::domain<1> rows;
    Index panels;
    dist::array<int> segments;
    dist::array<int> columns;
    dist::array<double> values;
  };

  SparseMatrix(const dist::array<double>& x, const Merged& merged);

  dist::domain<1> rows_;
  Index panels_;
  dist::array<double> sums_;  ///< One for each segment.
  RowBounds bounds_;
  dist::array<double> values_;
  dist::array<int> columns_;                    ///< Kept only if there is no plan.
  std::optional<dist::gather_plan<int>> plan_;  ///< None if one place has all the rows and x.
  dist::array<double> copies_;  ///< Of the elements of x that each place's rows need.
  int lanes_;                   ///< They share a segment.
};

}  // namespace irregular
