#include <fmt/core.h>

#include <cstdio>

#include "harness/report.hpp"

namespace bench {
namespace {

std::string number_text(double value) {
  return value >= 1000 ? fmt::format("{:.0f}", value) : fmt::format("{:.4g}", value);
}

std::string verdict_text(const Comparison& comparison) {
  const Target target = *comparison.row->target;
  return fmt::format("{} {:g}: {}", target.is_upper ? "at most" : "at least", target.bound,
                     comparison.met() ? "met" : "MISSED");
}

void print_line(const std::string& name, const std::string& median, const std::string& spread,
                const std::string& ratio, const std::string& target) {
  std::string line =
      fmt::format("  {:40}{:>9}{:>8}{:>10}  {}", name, median, spread, ratio, target);
  line.erase(line.find_last_not_of(' ') + 1);
  fmt::print("{}\n", line);
}

void print_row(const Result& result, const Row& row) {
  const std::optional<Comparison> comparison = compare(result, row);
  if (!comparison) {
    fmt::print("  {:40}skipped: {}\n", row.name, row.skipped);
    return;
  }
  print_line(row.name, number_text(row.median()),
             row.samples.size() > 1 ? fmt::format("{:.0f}%", 100 * row.spread()) : "",
             &row == &result.apse ? "" : fmt::format("{:#.3g}", comparison->ratio),
             row.target ? verdict_text(*comparison) : "");
}

}  // namespace

void print_heading(const Machine& machine, bool quick) {
  fmt::print("Apse {} on {} ({} back end), {} CPUs\n", apse_version(), machine.card,
             apse_backend_name(machine.backend), machine.cpus);
  fmt::print("Spread is the interquartile range. Ratio is Apse's median over the row's.\n");
  if (quick) fmt::print("A quick run: too short to judge a target by.\n");
}

void print_result(const Result& result) {
  fmt::print("\n{}: {}\n", result.name, result.description);
  if (result.parts_of_one_card) {
    fmt::print("  The sublocales are parts of one card, and share its memory and host link.\n");
  }
  print_line("[" + result.unit + "]", "median", "spread", "ratio", "target");
  print_row(result, result.apse);
  for (const Row& baseline : result.baselines) print_row(result, baseline);
  static_cast<void>(std::fflush(stdout));  // A piped run shows its progress too.
}

void print_summary(const std::vector<Result>& results) {
  int judged = 0;
  int met = 0;
  std::string misses;
  for (const Result& result : results) {
    const std::optional<Comparison> worst = tightest(result);
    if (!worst) continue;
    ++judged;
    if (worst->met()) {
      ++met;
    } else {
      misses += fmt::format("  {}, {}: {:.3g}, {}\n", result.name, worst->row->name, worst->ratio,
                            verdict_text(*worst));
    }
  }
  fmt::print("\nEvery answer was right. Targets met: {} of {}.\n{}", met, judged, misses);
}

}  // namespace bench
