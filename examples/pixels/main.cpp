// pixels: pushes made-up events through chain.cpp.
#include <fmt/core.h>
#include <CLI/CLI.hpp>
#include <apse/flow.hpp>
#include <apse/run.hpp>
#include <chrono>
#include <nlohmann/json.hpp>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "chain.hpp"
#include "program.hpp"
#include "progress.hpp"

namespace {

namespace flow = apse::flow;
using pixels::Totals;

struct Options {
  std::int64_t first = 0;
  std::int64_t events = 100;
  std::optional<std::string> validate_every;
  std::vector<std::string> files;
  std::vector<std::string> settings;
  bool json = false;
};

struct Event {
  std::int64_t number;
};

flow::report reconstruct(const Options& options) {
  program::Progress progress{"events", apse::here().locale() == 0 ? options.events : 0};
  flow::job job;
  job.source("event", [&](std::int64_t item) -> std::optional<Event> {
    if (item >= options.events) return std::nullopt;
    if (apse::here().locale() == 0) progress.update(item);
    return Event{options.first + item};
  });
  job.add("digis").cpu([](const Event& event) { return pixels::generate(event.number); });
  pixels::add_stages(job);

  for (const std::string& file : options.files) job.load(file);
  for (const std::string& setting : options.settings) job.set(setting);
  if (options.validate_every) job.set("validate_every=" + *options.validate_every);
  return job.run();
}

void print(const flow::report& report, double seconds, bool json) {
  const auto& totals = report.total<Totals>("histogram");
  const std::string checksum = fmt::format("{:016x}", totals.checksum);
  if (json) {
    const nlohmann::ordered_json object{{"events", report.items},
                                        {"digis", totals.digis},
                                        {"kept", totals.kept},
                                        {"clusters", totals.clusters},
                                        {"hits", totals.hits},
                                        {"w", totals.weight()},
                                        {"s", checksum},
                                        {"seconds", seconds},
                                        {"summary", nlohmann::ordered_json::parse(report.summary)}};
    fmt::print("{}\n", object.dump(2));
    return;
  }
  fmt::print("{} events in {:.3f} s: {} digis, {} kept, {} clusters, {} hits; W {}, S {}\n",
             report.items, seconds, totals.digis, totals.kept, totals.clusters, totals.hits,
             totals.weight(), checksum);
  constexpr const char* kRow = "{:<10}{:>10}{:>10}{:>10}{:>11}{:>11}{:>11}\n";
  fmt::print(kRow, "module", "on cpu", "on gpu", "uploads", "downloads", "validated", "differing");
  for (const flow::module_report& each : report.modules) {
    fmt::print(kRow, each.name, each.cpu_runs, each.gpu_runs, each.uploads, each.downloads,
               each.validated_items, each.differing_items);
  }
  for (const flow::gpu_report& gpu : report.gpus) {
    fmt::print("{}: {} events, on {}{} ({})\n", to_string(gpu.where), gpu.items,
               gpu.parts > 1 ? "a part of " : "", gpu.card, gpu.backend);
  }
}

void run(const Options& options) {
  if (options.first + options.events > pixels::kEventLimit) {
    throw std::invalid_argument{
        fmt::format("--first and --events go past the last event, {}", pixels::kEventLimit - 1)};
  }
  const apse::runtime runtime;
  const auto start = std::chrono::steady_clock::now();
  const flow::report report = reconstruct(options);
  if (apse::here().locale() != 0) return;
  print(report, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
        options.json);
  report.expect_success();
  if (report.validated<Totals>("histogram", flow::version::cpu) !=
      report.validated<Totals>("histogram", flow::version::gpu)) {
    throw std::runtime_error{"validation failed: the histograms of the two versions differ"};
  }
}

}  // namespace

int main(int argc, char** argv) {
  Options options;
  const auto add_options = [&](CLI::App& app) {
    const CLI::Range range{std::int64_t{0}, pixels::kEventLimit};
    app.add_option("--first", options.first, "The number of the first event")
        ->check(range)
        ->capture_default_str();
    app.add_option("--events", options.events, "How many events")
        ->check(range)
        ->capture_default_str();
    app.add_option("--validate-every", options.validate_every,
                   "Compare the GPU's results with the CPU's on every N-th event")
        ->type_name("N");
    app.add_option("--config", options.files, "A JSON file of settings")->type_name("FILE");
    app.add_option("--set", options.settings,
                   "A setting, such as device=cpu, clusters.device=gpu or threshold.min_adc=20")
        ->type_name("NAME=VALUE");
    app.add_flag("--json", options.json, "Print one JSON object");
  };
  return program::run(argc, argv,
                      "Finds clusters and hits in the events of a made-up pixel detector.",
                      add_options, [&] { run(options); });
}
