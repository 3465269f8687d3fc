// An iteration of NAS CG's solver, by the code of examples/irregular.
#include "benchmarks/irregular/cg.hpp"

#include <apse/interop/span.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <memory>
#include <numeric>
#include <span>
#include <string>
#include <utility>

namespace bench::whole::cg {
namespace {

using irregular::CgProblem;
using irregular::Entry;

constexpr double kTolerance = 1e-10;

struct Class {
  const char* name;
  CgProblem problem;
  std::optional<double> zeta;
  /// On one card, the most that Apse's time may be over the libraries' on a stream.
  double target;
};
constexpr Class kS{"S", {1'400, 7, 1, 10}, 9.9986441579140, 0.5};
constexpr Class kA{"A", {14'000, 11, 1, 20}, 19.9997581277040, 0.5};
constexpr Class kC{"C", {150'000, 15, 1, 110}, 109.9994423237398, 1};

template <class T>
std::vector<T> on_host(const dist::array<T>& elements) {
  std::vector<T> copy(static_cast<std::size_t>(elements.size()));
  elements.copy_to(apse::as_slice(std::span{copy}));
  return copy;
}

Rows compressed(Index count, const std::vector<Entry>& entries) {
  std::vector<std::vector<std::pair<int, double>>> by_row(static_cast<std::size_t>(count));
  for (const Entry& entry : entries) {
    by_row[static_cast<std::size_t>(entry.row)].emplace_back(static_cast<int>(entry.column),
                                                             entry.value);
  }
  Rows rows;
  for (auto& row : by_row) {
    std::sort(row.begin(), row.end());
    for (int last = -1; const auto& [column, value] : row) {
      if (std::exchange(last, column) != column) {
        rows.columns.push_back(column);
        rows.values.push_back(0);
      }
      rows.values.back() += value;
    }
    rows.starts.push_back(static_cast<int>(rows.columns.size()));
  }
  return rows;
}

/// What the rows of a class share on all numbers of parts.
struct Shared {
  std::optional<System> system;
  /// A card cannot be whole and split at once, so this keeps Apse's samples from the whole card.
  Row on_one;
};

class ByApse {
 public:
  /// Makes the system, unless it exists.
  ByApse(const Class& chosen, const std::vector<apse::place>& gpus, std::optional<System>& system)
      : ByApse{chosen, dist::block(chosen.problem.n, gpus), system} {}

  [[nodiscard]] const irregular::SparseMatrix& matrix() const { return matrix_; }

  double sample(System& system) {
    return system.sample(z_, [&](int times) {
      for (int done = 0; done < times; ++done) solver_.solve();
    });
  }

 private:
  ByApse(const Class& chosen, const dist::domain<1>& rows, std::optional<System>& system)
      : ByApse{chosen, rows, cg_entries(chosen.problem, rows), system} {}
  ByApse(const Class& chosen, const dist::domain<1>& rows, const dist::array<Entry>& entries,
         std::optional<System>& system)
      : x_{rows, 1}, z_{rows}, matrix_{rows, x_, entries} {
    if (!system) system.emplace(chosen.problem, chosen.zeta, entries);
    expect(matrix_.entry_count() == std::ssize(system->rows().values),
           "the matrix has as many entries on the host");
  }

  dist::array<double> x_;
  dist::array<double> z_;
  irregular::SparseMatrix matrix_;
  irregular::Solver solver_{matrix_, z_, x_};
};

std::vector<Row> baselines(const Setting& setting, const Class& chosen, System& system,
                           const ByApse& ours) {
  std::vector<Row> rows{skipped_gpu_baselines()};
  if constexpr (kVendorBuilt) {
    if (setting.context.machine.has_gpu()) {
      rows = library_rows(setting, system);
      rows.push_back(plain_row(setting, system, ours.matrix()));
    }
  }
  if (setting.gpus.size() > 1) return rows;
  for (Row& row : rows) {
    if (row.name == kOnAStream) row.target = at_most(chosen.target);
    if (row.name == kAsAGraph) row.target = at_most(1);
  }
  return rows;
}

void compare(const Setting& setting, const Class& chosen, Shared& shared) {
  ByApse ours{chosen, setting.gpus, shared.system};
  System& system = shared.system.value();
  Row& on_one = shared.on_one;
  Result result = setting.result("cg", chosen.name, "us",
                                 std::string{"an iteration of NAS CG, class "} + chosen.name,
                                 [&] { return ours.sample(system) * kMicrosecondsPerSecond; });
  setting.measure({&result}, baselines(setting, chosen, system, ours));
  if (setting.gpus.size() == 1) {
    on_one = {.name = "Apse on one sublocale", .samples = result.apse.samples};
  } else if (!on_one.samples.empty()) {
    Row& row = result.baselines.emplace_back(on_one);
    if (chosen.problem == kC.problem && is_card_in_eight_parts(setting))
      row.target = at_most(1 / 0.8);
  }
  setting.context.report(result);
}

void compare_on_parts(const Context& context) {
  std::map<std::string, Shared> shared;
  global::on_parts(context, [&](const Setting& setting) {
    for (const Class& chosen : context.is_small() ? std::vector{kS} : std::vector{kA, kC})
      compare(setting, chosen, shared[chosen.name]);
  });
}

scaling::Run point_of_curve(const scaling::Trial& trial) {
  // Class C's shift keeps the matrix well conditioned at other sizes too.
  Class chosen = kC;
  if (trial.is_small() || trial.mode == scaling::Mode::weak) {
    chosen.problem.n = (trial.is_small() ? 250 : kC.problem.n / 8) * trial.scale();
    if (trial.is_small()) chosen.problem.nonzeros = kS.problem.nonzeros;
    chosen.zeta.reset();
  }
  // The host takes longer to build a matrix than the samples take, and a strong curve has only one.
  static CgProblem problem{};
  static std::shared_ptr<std::optional<System>> latest;
  if (std::exchange(problem, chosen.problem) != chosen.problem)
    latest = std::make_shared<std::optional<System>>();
  return [system = latest, ours = std::make_shared<ByApse>(chosen, trial.gpus, *latest)] {
    return scaling::Sample{static_cast<double>(ours->matrix().entry_count()) / 1e9,
                           ours->sample(system->value())};
  };
}

const Registration on_parts{"cg", compare_on_parts, Locales::first, Turn::late};
const scaling::Registration as_curve{
    curve("cg", "an iteration of NAS CG", "Gentries/s", point_of_curve)};

}  // namespace

System::System(const CgProblem& problem, std::optional<double> zeta,
               const dist::array<Entry>& entries)
    : shift_{problem.shift}, zeta_{zeta}, rows_{compressed(problem.n, on_host(entries))} {}

double System::sample(dist::array<double>& z, const std::function<void(int)>& solve) {
  const int times = z.size() < kA.problem.n ? 1 : 4;
  z.fill(std::numeric_limits<double>::quiet_NaN());  // So that a stale answer cannot pass.
  const double seconds = irregular::seconds_of([&] { solve(times); });
  check(on_host(z));
  return seconds / (times * irregular::kCgSteps);
}

void System::check(const std::vector<double>& z) {
  if (zeta_) {
    const double zeta = shift_ + 1 / std::accumulate(z.begin(), z.end(), 0.0);
    expect(std::abs(zeta / *zeta_ - 1) <= kTolerance, "zeta is that of the class");
  }
  // A product on the host takes longer than a whole sample, so only the first answer gets one.
  if (!solution_.empty()) {
    const auto are_close = [](double a, double b) { return std::abs(a - b) <= kTolerance; };
    return expect(std::equal(z.begin(), z.end(), solution_.begin(), are_close),
                  "the solution is the same every time");
  }
  for (std::size_t row = 0, k = 0; row < z.size(); ++row) {
    double product = 0;
    for (; k < static_cast<std::size_t>(rows_.starts[row + 1]); ++k)
      product += rows_.values[k] * z[static_cast<std::size_t>(rows_.columns[k])];
    expect(std::abs(product - 1) <= kTolerance, "A z = x in every row");
  }
  solution_ = z;
}

}  // namespace bench::whole::cg
