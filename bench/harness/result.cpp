#include "harness/result.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>

namespace bench {
namespace {

double quantile(std::vector<double> samples, double fraction) {
  std::sort(samples.begin(), samples.end());
  const double position = fraction * static_cast<double>(samples.size() - 1);
  const double below = std::floor(position);
  return std::lerp(samples.at(static_cast<std::size_t>(below)),
                   samples.at(static_cast<std::size_t>(std::ceil(position))), position - below);
}

}  // namespace

void Row::add_task_seconds(const std::vector<double>& seconds) {
  // A warm-up leaves no sample behind, so its times get no weight in the end.
  const double weight = 1 / static_cast<double>(samples.size() + 1);
  task_seconds.resize(seconds.size());
  for (std::size_t task = 0; task < seconds.size(); ++task) {
    task_seconds[task] = std::lerp(task_seconds[task], seconds[task], weight);
  }
}

double Row::median() const { return quantile(samples, 0.5); }

double Row::spread() const {
  if (digest) return digest->spread;
  const double range = quantile(samples, 0.75) - quantile(samples, 0.25);
  return range == 0 ? 0 : range / median();
}

Row skipped_row(std::string name, std::string reason) {
  return {.name = std::move(name), .skipped = std::move(reason)};
}

std::vector<Row*> Result::rows() {
  std::vector<Row*> all{&apse};
  for (Row& baseline : baselines) all.push_back(&baseline);
  return all;
}

std::vector<const Row*> Result::rows() const {
  std::vector<const Row*> all{&apse};
  for (const Row& baseline : baselines) all.push_back(&baseline);
  return all;
}

std::optional<Comparison> compare(const Result& result, const Row& row) {
  if (result.apse.samples.empty() || row.samples.empty()) return std::nullopt;
  return Comparison{&row, result.apse.median() / (&row == &result.apse ? 1 : row.median())};
}

std::optional<Comparison> tightest(const Result& result) {
  std::optional<Comparison> worst;
  const auto consider = [&](const Row& row) {
    const std::optional<Comparison> next = compare(result, row);
    if (!next || !row.target) return;
    if (!worst || row.target->strain(next->ratio) > worst->row->target->strain(worst->ratio)) {
      worst = next;
    }
  };
  consider(result.apse);
  for (const Row& baseline : result.baselines) consider(baseline);
  return worst;
}

}  // namespace bench
