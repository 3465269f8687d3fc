#include "verify.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace expression {
namespace {

using Limits = std::numeric_limits<double>;

/// Both sides' errors together, with room to spare: CUDA's are at most 2 in the last place.
constexpr double kUnitsInLastPlace = 8;

/// The host's value, and the least and most that another machine may get.
struct Estimate {
  double value, low, high;

  static Estimate exactly(double value) { return {value, value, value}; }
  static Estimate anything(double value) {
    return {value, -Limits::infinity(), Limits::infinity()};
  }

  [[nodiscard]] bool is_exact() const { return std::isnan(low) || low == high; }
  [[nodiscard]] bool is_anything() const { return std::isinf(low) && low == -high; }
  [[nodiscard]] bool allows(double x) const {
    return std::isnan(low) ? std::isnan(x) : low <= x && x <= high;
  }

  /// Between these points, all but the periodic operations are monotonic.
  [[nodiscard]] std::span<const double> extremes(std::array<double, 4>& points) const {
    points = {low, high, -0.0, 0.0};
    if (is_exact()) return {points.data(), 1};
    return {points.data(), allows(0) ? 4U : 2U};
  }
};

Estimate over_extremes(const Operation& operation, const Estimate& x, const Estimate& y) {
  Estimate result = Estimate::exactly(operation.apply(x.value, y.value));
  if (x.is_exact() && y.is_exact()) return result;
  std::array<double, 4> xs{};
  std::array<double, 4> ys{};
  for (const double left : x.extremes(xs)) {
    for (const double right : y.extremes(ys)) {
      const double extreme = operation.apply(left, right);
      if (std::isnan(extreme) != std::isnan(result.value)) return Estimate::anything(result.value);
      result.low = std::min(result.low, extreme);
      result.high = std::max(result.high, extreme);
    }
  }
  return result;
}

double moved_by_rounding(double bound, double direction) {
  if (!std::isfinite(bound)) return bound;
  const double unit = std::max(std::fabs(bound) * Limits::epsilon(), Limits::denorm_min());
  return bound + direction * kUnitsInLastPlace * unit;
}

Estimate estimate(const Operation& operation, const Estimate& x, const Estimate& y) {
  if (x.is_anything() || y.is_anything()) return Estimate::anything(0);
  Estimate result = over_extremes(operation, x, y);
  if (operation.accuracy == Accuracy::exact) return result;
  if (operation.accuracy == Accuracy::periodic && !x.is_exact() && !result.is_anything()) {
    result.low = std::max(result.value - (x.high - x.low), -1.0);
    result.high = std::min(result.value + (x.high - x.low), 1.0);
  }
  return {result.value, moved_by_rounding(result.low, -1), moved_by_rounding(result.high, 1)};
}

}  // namespace

Verdict verify(const Formula& formula, const std::vector<Values>& arrays, const Values& result) {
  Verdict verdict;
  std::vector<Estimate> steps;
  for (std::size_t i = 0; i < result.size(); ++i) {
    steps.clear();
    for (const Step& step : formula.steps) {
      if (const auto* const apply = std::get_if<Apply>(&step)) {
        steps.push_back(estimate(*apply->operation, steps[apply->left], steps[apply->right]));
      } else if (const auto* const load = std::get_if<Load>(&step)) {
        steps.push_back(Estimate::exactly(arrays[load->array][i]));
      } else {
        steps.push_back(Estimate::exactly(std::get<Constant>(step).value));
      }
    }
    if (steps.back().is_anything()) {
      ++verdict.undecided;
    } else if (!steps.back().allows(result[i])) {
      ++verdict.wrong;
    }
  }
  return verdict;
}

}  // namespace expression
