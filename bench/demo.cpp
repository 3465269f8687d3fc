// apse-demo: the headline rows of the benchmarks `loop` and `global`, as two tables for a newcomer.
#include <apse/error.hpp>

#include <fmt/core.h>

#include <string>
#include <vector>

#include "harness/benchmark.hpp"
#include "program.hpp"

namespace {

/// One result, for one number of tasks or sublocales.
struct Column {
  std::string count;
  bench::Result result;
};

/// Those of the benchmark's results whose names are `prefix` and a number.
std::vector<Column> measure(const bench::Machine& machine, const char* benchmark,
                            const std::string& prefix, const bench::Options& options = {}) {
  std::vector<Column> columns;
  const auto keep = [&](const bench::Result& result) {
    // A card that cannot be split so many ways gives no samples.
    if (!result.name.starts_with(prefix) || result.apse.samples.empty()) return;
    columns.push_back({result.name.substr(prefix.size()), result});
    // A row's closure may own streams, which must not outlive its benchmark.
    for (bench::Row* row : columns.back().result.rows()) row->measure = nullptr;
  };
  bench::benchmarks().at(benchmark).run({machine, /*quick=*/true, keep, options});
  return columns;
}

void print_table(const char* heading, int decimals, const std::vector<Column>& columns) {
  fmt::print("  {:40}", heading);
  for (const Column& column : columns) fmt::print("{:>8}", column.count);
  const std::vector<const bench::Row*> rows = columns.at(0).result.rows();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i]->samples.empty()) continue;
    fmt::print("\n  {:40}", i == 0 ? "Apse, written naively" : rows[i]->name);
    for (const Column& column : columns)
      fmt::print("{:8.{}f}", column.result.rows()[i]->median(), decimals);
  }
  fmt::print("\n\n");
}

void show_the_loop(const bench::Machine& machine) {
  fmt::print(
      "Tasks share a loop. Each round makes an array on the host, copies it into a new\n"
      "array on the task's GPU, and frees both. Microseconds a round, so less is better:\n\n");
  print_table("Tasks", 1, measure(machine, "loop", "loop/on/"));
}

void show_a_distributed_array(const bench::Machine& machine) {
  const std::size_t mebibytes = machine.has_gpu() ? 256 : 1;
  fmt::print(
      "One kernel makes atomic updates at random places of a distributed array of {} MiB.\n"
      "Billions a second, so more is better:\n\n",
      mebibytes);
  std::vector<Column> columns;
  for (const int count : {1, 4}) {
    try {
      columns.push_back(measure(machine, "global/parts",
                                fmt::format("global/parts/{}MiB/xor/", mebibytes),
                                {.gpus = {count}, .sizes = {mebibytes << 20U}})
                            .at(0));
    } catch (const apse::error& failure) {
      // A small or old card cannot be split.
      const apse_status cause = failure.status();
      if (count == 1 || (cause != APSE_ERR_UNSUPPORTED && cause != APSE_ERR_CONFIG)) throw;
    }
  }
  print_table("Sublocales", 2, columns);
}

void show() {
  const bench::Machine machine = bench::survey_machine();
  fmt::print("Apse {} on {}\n\n", apse_version(),
             machine.has_gpu() ? machine.card : "the CPU, which plays the GPUs");
  show_the_loop(machine);
  show_a_distributed_array(machine);
  fmt::print("Every row's results were checked.\n{}\n",
             machine.has_gpu()
                 ? "Where there are more tasks or sublocales than cards, each has a part of a card."
                 : "On a GPU, the rows to beat are hand-tuned CUDA, and a flat array in CUDA.");
}

}  // namespace

int main(int argc, char** argv) {
  return program::run(argc, argv,
                      "Times the naive loop and a distributed array beside their baselines.", show);
}
