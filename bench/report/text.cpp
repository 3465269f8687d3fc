// The report on a terminal.
#include <fmt/core.h>

#include "report/report.hpp"
#include "report/wording.hpp"

namespace bench {
namespace {

std::string verdict_text(const Comparison& comparison) {
  return target_text(*comparison.row->target) + (comparison.met() ? ": met" : ": MISSED");
}

std::string table_line(const std::string& name, const std::string& median,
                       const std::string& spread, const std::string& ratio,
                       const std::string& target) {
  std::string line =
      fmt::format("  {:40}{:>9}{:>8}{:>10}  {}", name, median, spread, ratio, target);
  return line.erase(line.find_last_not_of(' ') + 1) + '\n';
}

std::string row_text(const Result& result, const Row& row) {
  if (row.samples.empty()) return fmt::format("  {:40}skipped: {}\n", row.name, row.skipped);
  const std::optional<Comparison> comparison = compare(result, row);
  return table_line(row.name, number_text(row.median()), spread_text(row),
                    comparison && &row != &result.apse ? ratio_text(comparison->ratio) : "",
                    comparison && row.target ? verdict_text(*comparison) : "");
}

std::string matrix_text(const Matrix& matrix) {
  if (matrix.labels.empty()) return "";
  std::string text = fmt::format("  {:>10}", "from \\ to");
  for (const std::string& label : matrix.labels) text += fmt::format("{:>9}", label);
  for (std::size_t from = 0; from < matrix.labels.size(); ++from) {
    text += fmt::format("\n  {:>10}", matrix.labels[from]);
    for (const double value : matrix.values[from]) text += fmt::format("{:>9}", number_text(value));
  }
  return text + '\n';
}

std::string tally_table(const std::vector<Tally>& all) {
  std::string text =
      fmt::format("\n  {:14}{:>8}{:>9}{:>13}\n", "", "results", "skipped", "targets met");
  for (const Tally& tally : all) {
    int skipped = 0;
    for (const Result* result : tally.results) skipped += result->apse.samples.empty() ? 1 : 0;
    text += fmt::format("  {:14}{:>8}{:>9}{:>13}\n", tally.name, tally.results.size(), skipped,
                        tally.judged > 0 ? fmt::format("{} of {}", tally.met, tally.judged) : "-");
  }
  return text;
}

}  // namespace

std::string heading_text(const Report& report) {
  std::string text = fmt::format("Apse {} on {}\n{}\n", report.machine.apse_version,
                                 machine_text(report.machine), kMethodNote);
  for (const std::string& caveat : caveats(report)) text += caveat + '\n';
  return printable(text);
}

std::string result_text(const Result& result) {
  std::string text = fmt::format("\n{}: {}\n", result.name, result.description);
  if (result.parts_of_one_card) text += fmt::format("  {}\n", kPartsNote);
  text += table_line("[" + result.unit + "]", "median", "spread", "ratio", "target");
  for (const Row* row : result.rows()) text += row_text(result, *row);
  return printable(text + matrix_text(result.matrix));
}

std::string summary_text(const Report& report) {
  const std::vector<Tally> groups = tallies(report);
  std::string text = groups.size() > 1 ? tally_table(groups) : "";
  text += '\n';
  for (const Report::Failure& failure : report.failures) {
    text += fmt::format("FAILED {}: {}\n", failure.benchmark, failure.message);
  }
  const Tally total = total_tally(report);
  text += fmt::format("{}Targets met: {} of {}.\n",
                      report.failures.empty() ? "Every answer was right. " : "", total.met,
                      total.judged);
  for (const Result& result : report.results) {
    const std::optional<Comparison> worst = tightest(result);
    if (!worst || worst->met()) continue;
    text += fmt::format("  {}, {}: {:.4g}, {}\n", result.name, worst->row->name, worst->ratio,
                        verdict_text(*worst));
  }
  return printable(text);
}

}  // namespace bench
