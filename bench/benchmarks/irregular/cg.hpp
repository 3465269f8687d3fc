// The linear system of `cg`, and its baselines.
#pragma once

#include <apse/interop/span.hpp>

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "benchmarks/irregular/common.hpp"
#include "irregular/cg.hpp"

namespace bench::whole::cg {

/// Compressed rows on the host, with one entry for each position.
struct Rows {
  std::vector<int> starts{0};
  std::vector<int> columns{};
  std::vector<double> values{};
};

/// A copy in one part.
struct FlatRows {
  FlatRows(const Rows& rows, const Setting& setting)
      : starts{flattened(apse::as_slice(std::span{rows.starts}), setting)},
        columns{flattened(apse::as_slice(std::span{rows.columns}), setting)},
        values{flattened(apse::as_slice(std::span{rows.values}), setting)} {}

  dist::array<int> starts;
  dist::array<int> columns;
  dist::array<double> values;
};

/// A z = x for x all ones, as in the first round of NAS CG.
class System {
 public:
  /// `zeta` is that after the first round, where it is known.
  System(const irregular::CgProblem& problem, std::optional<double> zeta,
         const dist::array<irregular::Entry>& entries);

  [[nodiscard]] const Rows& rows() const { return rows_; }

  /// The seconds of one iteration. `solve(times)` leaves the solution in `z`, that many times over.
  double sample(dist::array<double>& z, const std::function<void(int)>& solve);

 private:
  void check(const std::vector<double>& z);

  double shift_;
  std::optional<double> zeta_;
  Rows rows_;
  std::vector<double> solution_;  ///< The first that passed the check.
};

inline constexpr const char* kOnAStream = "cuSPARSE and cuBLAS on a stream";
inline constexpr const char* kAsAGraph = "cuSPARSE and cuBLAS as a graph";

/// In microseconds. Only with a GPU.
std::vector<Row> library_rows(const Setting& setting, System& system);
/// Likewise, with kernels of its own that cut the matrix as `like` is.
Row plain_row(const Setting& setting, System& system, const irregular::SparseMatrix& like);

}  // namespace bench::whole::cg
