// Two runs side by side.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "report/json.hpp"
#include "report/report.hpp"
#include "report/wording.hpp"

namespace bench {
namespace {

/// Runs differ by this much even where the samples of each agree.
constexpr double kLeastNoise = 0.05;

/// One result in both runs. A side that lacks it is null.
struct Change {
  const Result* before = nullptr;
  const Result* after = nullptr;

  [[nodiscard]] const Result& either() const { return before != nullptr ? *before : *after; }

  [[nodiscard]] std::optional<double> factor() const {
    if (!figure(before) || !figure(after) || before->unit != after->unit) return std::nullopt;
    return figure(after) == figure(before) ? 1 : *figure(after) / *figure(before);
  }

  [[nodiscard]] std::string verdict() const {
    if (before == nullptr || after == nullptr) return before == nullptr ? "only in B" : "only in A";
    if (before->unit != after->unit) return "units differ";
    if (!factor()) return "skipped";
    const double noise = std::max(kLeastNoise, (before->apse.spread() + after->apse.spread()) / 2);
    if (std::max(*factor(), 1 / *factor()) <= 1 + noise) return "same";
    const Better better = which_is_better(*after);
    if (better == Better::unknown) return "changed";
    return (*factor() > 1) == (better == Better::higher) ? "better" : "worse";
  }

  static std::optional<double> figure(const Result* result) {
    if (result == nullptr || result->apse.samples.empty()) return std::nullopt;
    return result->apse.median();
  }
  /// Unlike the figure, it can be compared between machines.
  static std::optional<double> judged_ratio(const Result* result) {
    const std::optional<Comparison> worst = result != nullptr ? tightest(*result) : std::nullopt;
    return worst ? std::optional{worst->ratio} : std::nullopt;
  }
};

std::vector<Change> changes(const Report& before, const Report& after) {
  std::vector<Change> all;
  std::multimap<std::string, std::size_t> unmatched;
  for (const Result& result : before.results) {
    unmatched.emplace(result.name, all.size());
    all.push_back({&result, nullptr});
  }
  for (const Result& result : after.results) {
    const auto [match, end] = unmatched.equal_range(result.name);
    if (match == end) {
      all.push_back({nullptr, &result});
    } else {
      all[match->second].after = &result;
      unmatched.erase(match);
    }
  }
  return all;
}

std::string run_text(const char* letter, const Report& report) {
  std::string text = fmt::format("{}: Apse {} on {}\n", letter, report.machine.apse_version,
                                 machine_text(report.machine));
  for (const std::string& caveat : caveats(report)) text += "   " + caveat + '\n';
  for (const Report::Failure& failure : report.failures) {
    text += fmt::format("   {} failed: {}\n", failure.benchmark, failure.message);
  }
  return text;
}

}  // namespace

std::string comparison_text(const Report& before, const Report& after) {
  static constexpr const char* kLine = "{:36} {:10}{:>10}{:>10}{:>8}{:>9}{:>9}  {}\n";
  const auto shown = [](std::optional<double> value, std::string (*format)(double)) {
    return value ? format(*value) : "-";
  };
  std::string text =
      run_text("A", before) + run_text("B", after) +
      "A ratio is the one that the result's target judges.\n\n" +
      fmt::format(kLine, "result", "unit", "A", "B", "B/A", "ratio A", "ratio B", "B is");
  std::map<std::string, std::size_t> counts;
  const std::vector<Change> all = changes(before, after);
  for (const Change& change : all) {
    ++counts[change.verdict()];
    text += fmt::format(kLine, change.either().name, change.either().unit,
                        shown(Change::figure(change.before), number_text),
                        shown(Change::figure(change.after), number_text),
                        shown(change.factor(), ratio_text),
                        shown(Change::judged_ratio(change.before), ratio_text),
                        shown(Change::judged_ratio(change.after), ratio_text), change.verdict());
  }
  return printable(text) +
         fmt::format("\nOf {} results: {} better, {} worse, {} the same within the noise.\n",
                     all.size(), counts["better"], counts["worse"], counts["same"]);
}

std::string comparison_json(const Report& before, const Report& after) {
  const auto nullable = [](std::optional<double> value) { return value ? Json(*value) : Json(); };
  Json json{{"format_version", kFormatVersion}, {"changes", Json::array()}};
  for (const Change& change : changes(before, after)) {
    json["changes"].push_back({{"name", change.either().name},
                               {"unit", change.either().unit},
                               {"a", nullable(Change::figure(change.before))},
                               {"b", nullable(Change::figure(change.after))},
                               {"b_over_a", nullable(change.factor())},
                               {"ratio_a", nullable(Change::judged_ratio(change.before))},
                               {"ratio_b", nullable(Change::judged_ratio(change.after))},
                               {"verdict", change.verdict()}});
  }
  return json_text(json);
}

}  // namespace bench
