// expression: a small compiler whose target is Apse.
#include <apse/info.h>

#include <apse/run.hpp>

#include <fmt/core.h>
#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include <numeric>
#include <stdexcept>

#include "compile.hpp"
#include "emit.hpp"
#include "program.hpp"
#include "run.hpp"
#include "verify.hpp"

namespace expression {
namespace {

constexpr std::size_t kPeriod = 1009;
constexpr int kPtxArchitecture = 80;

struct Command {
  std::string text;
  std::int64_t n = 1'000'000;
  std::string emit;
  bool json = false;
};

void add_options(CLI::App& app, Command& command) {
  app.add_option("expression", command.text,
                 "Such as \"a*b + sin(c)\". If it starts with a minus, put -- before it.")
      ->required();
  app.add_option("--n", command.n, "The number of elements")
      ->check(CLI::Range(std::int64_t{0}, std::int64_t{1'000'000'000}))
      ->capture_default_str();
  CLI::Option* const json = app.add_flag("--json", command.json, "Print one JSON object");
  app.add_option("--emit", command.emit, "Print the kernel, and do not run it")
      ->transform(CLI::IsMember({"c", "cuda", "ptx"}, CLI::ignore_case))
      ->excludes(json);
  app.footer(fmt::format(
      "The operators are + - * / ^, and the functions {0}.\n"
      "Any other name is an array of doubles. Counting from 1, element i of the k-th array\n"
      "to appear is (1 + i * k mod {1}) / {1}.",
      function_names(), kPeriod));
}

std::vector<Values> make_arrays(std::size_t count, std::size_t n) {
  std::vector<Values> arrays;
  for (std::size_t k = 1; k <= count; ++k) {
    Values& array = arrays.emplace_back(n);
    for (std::size_t i = 1; i <= n; ++i) {
      array[i - 1] = static_cast<double>(1 + i * k % kPeriod) / kPeriod;
    }
  }
  return arrays;
}

void run_and_print(const Command& command, const Formula& formula) {
  const auto n = static_cast<std::size_t>(command.n);
  const std::vector<Values> arrays = make_arrays(formula.arrays.size(), n);
  const Values result = run_on_gpus(formula, arrays, n);
  const Verdict verdict = verify(formula, arrays, result);

  const double sum = std::accumulate(result.begin(), result.end(), 0.0);
  const char* const backend = apse_backend_name(apse_active_backend());
  const int gpus = apse_gpu_count(apse_here().locale);
  if (command.json) {
    const nlohmann::ordered_json object{{"expression", command.text},
                                        {"arrays", formula.arrays},
                                        {"n", n},
                                        {"sum", sum},
                                        {"backend", backend},
                                        {"sublocales", gpus},
                                        {"wrong", verdict.wrong},
                                        {"undecided", verdict.undecided},
                                        {"valid", verdict.wrong == 0}};
    fmt::print("{}\n", object.dump(2));
  } else {
    fmt::print("The {} elements add up to {:.12g} on {} {} sublocale(s); the host confirms {}\n", n,
               sum, gpus, backend, n - verdict.wrong - verdict.undecided);
    if (verdict.undecided > 0) fmt::print("{} depend on rounding alone\n", verdict.undecided);
  }
  if (verdict.wrong > 0) {
    throw std::runtime_error{fmt::format("{} elements differ from the host's", verdict.wrong)};
  }
}

void obey(const Command& command) {
  const Formula formula = parse(command.text);
  if (command.emit.empty()) {
    apse::run([&] { run_and_print(command, formula); });
  } else if (command.emit == "ptx") {
    fmt::print("{}", compile_cuda(emit_cuda(formula), kPtxArchitecture, CudaOutput::ptx));
  } else {
    fmt::print("{}", command.emit == "c" ? emit_c(formula) : emit_cuda(formula));
  }
}

}  // namespace
}  // namespace expression

int main(int argc, char** argv) {
  expression::Command command;
  return program::run(
      argc, argv, "Compiles an array expression, runs it on all GPUs, and checks it on the host.",
      [&](CLI::App& app) { expression::add_options(app, command); },
      [&] { expression::obey(command); });
}
