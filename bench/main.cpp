// apse-bench: measures Apse beside its baselines.
#include <fmt/core.h>
#include <CLI/CLI.hpp>

#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

#include "harness/benchmark.hpp"
#include "harness/report.hpp"
#include "program.hpp"

namespace {

constexpr const char* kReportFile = "results.json";

struct Options {
  std::string name;
  std::string out;
  bool quick = false;
  bool json = false;
};

void add_options(CLI::App& app, Options& options) {
  std::vector<std::string> names{"all", "scaling"};
  for (const auto& benchmark : bench::benchmarks()) names.push_back(benchmark.first);
  app.add_option("NAME", options.name, "What to measure")->required()->check(CLI::IsMember(names));
  app.add_flag("--quick", options.quick, "Take a few short samples");
  app.add_option("--out", options.out, fmt::format("Write the JSON to DIR/{}", kReportFile))
      ->type_name("DIR");
  app.add_flag("--json", options.json, "Print one JSON object");
}

/// Finds a bad directory before the measuring, and leaves an earlier report as it is.
std::filesystem::path writable_report_path(const std::filesystem::path& directory) {
  std::error_code failure;
  std::filesystem::create_directories(directory, failure);
  std::filesystem::path path = directory / kReportFile;
  if (!std::ofstream{path, std::ios::app}) {
    throw std::invalid_argument{"--out: cannot write " + path.string() +
                                (failure ? ": " + failure.message() : "")};
  }
  return path;
}

void run_chosen(const Options& options, const bench::Context& context) {
  for (const auto& [name, benchmark] : bench::benchmarks()) {
    if (options.name != "all" && options.name != name && !name.starts_with(options.name + '/'))
      continue;
    if (context.machine.locale == 0 || benchmark.locales == bench::Locales::all)
      benchmark.run(context);
  }
}

void run(const Options& options) {
  const bench::Machine machine = bench::survey_machine();
  if (machine.locale != 0) {
    return run_chosen(options, {machine, options.quick, [](const bench::Result& /*unused*/) {}});
  }
  const auto path = options.out.empty() ? "" : writable_report_path(options.out);

  std::vector<bench::Result> results;
  const auto report = [&](const bench::Result& result) {
    if (!options.json) bench::print_result(result);
    // A row's closure may own streams, which must not outlive its benchmark.
    for (bench::Row* row : results.emplace_back(result).rows()) row->measure = nullptr;
  };
  if (!options.json) bench::print_heading(machine, options.quick);
  run_chosen(options, {machine, options.quick, report});

  const std::string json = bench::json_report(machine, options.quick, results);
  if (options.json) {
    fmt::print("{}", json);
  } else {
    bench::print_summary(results);
  }
  if (!path.empty() && !(std::ofstream{path} << json << std::flush)) {
    throw std::runtime_error{"cannot write " + path.string()};
  }
}

}  // namespace

int main(int argc, char** argv) {
  Options options;
  return program::run(
      argc, argv, "Measures Apse beside its baselines, and checks every answer.",
      [&](CLI::App& app) { add_options(app, options); }, [&] { run(options); });
}
