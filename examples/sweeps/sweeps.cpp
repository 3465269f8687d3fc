#include "sweeps/sweeps.hpp"

#include <apse/run.hpp>

#include <fmt/core.h>
#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include <stdexcept>

#include "program.hpp"
#include "progress.hpp"

namespace sweeps {
namespace {

Outcome solve_with_progress(Problem problem, Outcome (*solve)(const Problem&)) {
  program::Progress progress{"iterations", problem.iterations};
  problem.report = [&](int done) { progress.update(done); };
  return solve(problem);
}

void print(const Problem& problem, const Outcome& outcome, bool json) {
  const char* const backend = apse_backend_name(apse_active_backend());
  if (json) {
    nlohmann::ordered_json object{{"n", problem.n},
                                  {"iterations", problem.iterations},
                                  {"valid", outcome.valid},
                                  {"backend", backend},
                                  {"locales", apse::locale_count()},
                                  {"sublocales", problem.places.size()},
                                  {"seconds", outcome.seconds}};
    for (const Figure& figure : outcome.figures) object[figure.key] = figure.value;
    fmt::print("{}\n", object.dump(2));
    return;
  }
  fmt::print("n = {}, {} iterations in {:.3f} s on {} {} sublocale(s): {}\n", problem.n,
             problem.iterations, outcome.seconds, problem.places.size(), backend,
             outcome.valid ? "valid" : "INVALID");
  for (const Figure& figure : outcome.figures) {
    if (figure.unit.empty()) {
      fmt::print("  {:<10} {}\n", figure.key, figure.value);
    } else {
      fmt::print("  {:<10} {:.1f} {}\n", figure.key, figure.value, figure.unit);
    }
  }
}

}  // namespace

int main(int argc, char** argv, const char* description, Option n, Option iterations,
         Outcome (*solve)(const Problem&)) {
  bool json = false;
  const auto add_options = [&](CLI::App& app) {
    const auto add = [&](const char* name, Option& option) {
      app.add_option(name, option.usual, option.meaning)
          ->check(CLI::Range(option.least, option.most))
          ->capture_default_str();
    };
    add("--n", n);
    add("--iterations", iterations);
    app.add_flag("--json", json, "Print one JSON object");
  };
  return program::run(argc, argv, description, add_options, [&] {
    apse::run([&] {
      const Problem problem{n.usual, static_cast<int>(iterations.usual), apse::all_gpus()};
      const Outcome outcome = solve_with_progress(problem, solve);
      print(problem, outcome, json);
      if (!outcome.valid) throw std::runtime_error{"the answer is wrong"};
    });
  });
}

}  // namespace sweeps
