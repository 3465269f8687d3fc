// The report as one page: the plots, and then every figure.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "report/charts.hpp"
#include "report/report.hpp"
#include "report/wording.hpp"

namespace bench {
namespace {

constexpr const char* kStyle = R"(
*{box-sizing:border-box}
body{margin:0;background:#f3f5f8;color:#1c2430;font:15px/1.5 Inter,system-ui,Helvetica,Arial,sans-serif}
header{background:#101b30;color:#fff}
header>div,main,nav>div{max-width:1108px;margin:0 auto;padding:0 24px}
header>div{padding:40px 24px 32px}
h1{margin:0;font-size:32px;letter-spacing:-.02em}
header p{margin:4px 0 0;color:#b7c3d8;font-size:17px}
dl{display:flex;flex-wrap:wrap;gap:12px 48px;margin:28px 0 0}
dt{color:#b7c3d8;font-size:13px} dd{margin:0;font-size:28px;font-weight:600}
nav{position:sticky;top:0;background:#fff;border-bottom:1px solid #dfe3ea;overflow-x:auto;white-space:nowrap}
nav a{display:inline-block;padding:12px 24px 12px 0;color:#1f5fd6;font-size:14px;font-weight:500;text-decoration:none}
main{padding-bottom:64px}
h2{margin:0;padding-top:48px;font-size:21px;letter-spacing:-.01em}
h2+p{margin:2px 0 16px;color:#5f6b7a}
.note{margin:16px 0 0;padding:10px 16px;border-left:4px solid #e08a00;border-radius:6px;background:#fff6e5;overflow-wrap:anywhere}
.note.failed{border-color:#d1342f;background:#fdecea}
.plots{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(100%,440px),1fr));gap:20px}
.plots.wide{display:block}
figure,details{margin:0;border:1px solid #dfe3ea;border-radius:10px;background:#fff}
svg{display:block;width:100%;height:auto}
details{margin-bottom:10px;overflow-x:auto}
summary{padding:12px 20px;font-weight:600;cursor:pointer}
summary span{float:right;color:#5f6b7a;font-weight:400}
table{width:100%;border-collapse:collapse;font-size:13px;font-variant-numeric:tabular-nums}
th,td{padding:3px 20px 3px 0;text-align:right;white-space:nowrap}
th:first-child,td:first-child,td[colspan]{padding-left:20px;text-align:left;white-space:normal}
thead th{color:#5f6b7a;font-weight:500;width:12%} thead th:first-child{width:46%}
tbody{border-top:1px solid #e6e9ee} tbody th{padding-top:10px} tbody tr:last-child td{padding-bottom:10px}
small,td[colspan]{color:#5f6b7a;font-size:12px;font-weight:400}
.apse{color:#1f5fd6;font-weight:600}
.met,.missed{padding:1px 8px;border-radius:10px;background:#e3f4ee;color:#0b6b59}
.missed{background:#fdecea;color:#b3261e;font-weight:600}
)";

struct Heading {
  const char* anchor;
  const char* title;
  const char* introduction;
};

/// By Section.
constexpr std::array kHeadings{
    Heading{"targets", "Targets",
            "A target is a ratio to a baseline that took turns with Apse in the same run, or a "
            "bound on Apse's own figure."},
    Heading{"scaling", "Scaling",
            "Strong scaling shares one problem, and weak scaling gives each sublocale the same "
            "work. Higher is better."},
    Heading{"sizes", "Speed against size",
            "Medians. A whisker is as long as the interquartile range."},
    Heading{"balance", "Balance",
            "How long each task was busy. Level bars mean that none waits for another."},
    Heading{"pairs", "Between sublocales",
            "A copy and its wait, from each sublocale to each other."},
    Heading{"counts", "Other curves", "Results that were taken at several counts."}};
constexpr Heading kFigures{"figures", "All figures", kMethodNote};

std::string heading_html(const Heading& heading) {
  return fmt::format("<h2 id=\"{}\">{}</h2>\n<p>{}</p>\n", heading.anchor, heading.title,
                     heading.introduction);
}

std::string link_html(const Heading& heading) {
  return fmt::format(R"(<a href="#{}">{}</a>)", heading.anchor, heading.title);
}

std::string row_html(const Result& result, const Row& row) {
  if (row.samples.empty()) {
    return fmt::format("<tr><td colspan=\"5\">{} &ndash; skipped: {}</td></tr>\n",
                       escaped(row.name), escaped(row.skipped));
  }
  const bool is_apse = &row == &result.apse;
  const std::optional<Comparison> comparison = compare(result, row);
  std::string verdict;
  if (comparison && row.target) {
    verdict = fmt::format(R"({0} <span class="{1}">{1}</span>)", target_text(*row.target),
                          comparison->met() ? "met" : "missed");
  }
  return fmt::format("<tr{}><td>{}</td><td>{} {}</td><td>{}</td><td>{}</td><td>{}</td></tr>\n",
                     is_apse ? R"( class="apse")" : "", escaped(row.name),
                     number_text(row.median()), escaped(result.unit), spread_text(row),
                     comparison && !is_apse ? ratio_text(comparison->ratio) : "", verdict);
}

/// Open at first if it has a miss.
std::string table_html(const Tally& tally) {
  std::string html = fmt::format(
      "<details{}><summary>{}<span>{} result{}{}</span></summary>\n<table><thead><tr><th></th>"
      "<th>median</th><th>spread</th><th>ratio</th><th>target</th></tr></thead>\n",
      tally.met < tally.judged ? " open" : "", escaped(tally.name), tally.results.size(),
      tally.results.size() == 1 ? "" : "s",
      tally.judged > 0 ? fmt::format(", {} of {} targets met", tally.met, tally.judged) : "");
  for (const Result* result : tally.results) {
    html += fmt::format("<tbody><tr><th colspan=\"5\">{} <small>{}. {}</small></th></tr>\n",
                        escaped(result->name), escaped(result->description),
                        result->parts_of_one_card ? kPartsNote : "");
    for (const Row* row : result->rows()) html += row_html(*result, *row);
    html += "</tbody>\n";
  }
  return html + "</table></details>\n";
}

std::string header_html(const Report& report) {
  const Tally total = total_tally(report);
  const auto skipped =
      std::count_if(report.results.begin(), report.results.end(),
                    [](const Result& result) { return result.apse.samples.empty(); });
  std::string html =
      fmt::format("<header><div><h1>Apse {} benchmarks</h1>\n<p>{}</p>\n<dl>",
                  escaped(report.machine.apse_version), escaped(machine_text(report.machine)));
  const auto add = [&](const char* name, const std::string& value) {
    html += fmt::format("<div><dt>{}</dt><dd>{}</dd></div>", name, value);
  };
  add("Targets met", fmt::format("{} of {}", total.met, total.judged));
  add("Results", std::to_string(std::ssize(report.results) - skipped));
  add("Skipped", std::to_string(skipped));
  add("Failed", std::to_string(report.failures.size()));
  return html + "</dl></div></header>\n";
}

std::string notes_html(const Report& report) {
  std::string html;
  for (const Report::Failure& failure : report.failures) {
    html += fmt::format("<p class=\"note failed\"><b>{} failed:</b> {}</p>\n",
                        escaped(failure.benchmark), escaped(failure.message));
  }
  std::vector<std::string> notes = caveats(report);
  if (std::any_of(report.results.begin(), report.results.end(),
                  [](const Result& result) { return result.parts_of_one_card; })) {
    notes.emplace_back(
        "Where a plot or a table says so, the sublocales are parts of one card, not several GPUs: "
        "they share its memory and its link to the host.");
  }
  for (const std::string& note : notes) html += "<p class=\"note\">" + note + "</p>\n";
  return html;
}

}  // namespace

std::string html_report(const Report& report) {
  std::string links;
  std::string body = notes_html(report);
  const std::vector<Chart> charts = charts_of(report);
  for (auto chart = charts.begin(); chart != charts.end();) {
    const Section section = chart->section;
    const Heading& heading = kHeadings.at(static_cast<std::size_t>(section));
    links += link_html(heading);
    body += heading_html(heading) +
            fmt::format("<div class=\"plots{}\">\n", section == Section::targets ? " wide" : "");
    for (; chart != charts.end() && chart->section == section; ++chart) {
      body += "<figure>" + svg_of(*chart) + "</figure>\n";
    }
    body += "</div>\n";
  }
  body += heading_html(kFigures);
  for (const Tally& tally : tallies(report)) body += table_html(tally);

  return fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
      "'unsafe-inline'\">\n"
      "<title>Apse on {}</title>\n<style>{}</style></head>\n<body>\n{}<nav><div>{}</div></nav>\n"
      "<main>\n{}</main></body></html>\n",
      escaped(report.machine.card), kStyle, header_html(report), links + link_html(kFigures), body);
}

}  // namespace bench
