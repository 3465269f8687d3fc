// nqueens: the command line of search.cpp.
#include <apse/place.hpp>
#include <apse/run.hpp>

#include <fmt/core.h>
#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include <chrono>

#include "program.hpp"
#include "search.hpp"

namespace {

nqueens::Counts solve(int queens) {
  const nqueens::Frontier frontier = nqueens::fill_first_columns(queens);
  program::Progress progress{"boards", frontier.boards.size()};
  apse::dist::work_pool<nqueens::Board> pool{
      apse::all_gpus(),
      {.least_steal = nqueens::kLeastSteal,
       .on_progress = [&](std::uint64_t done) { progress.update(done); }}};
  return nqueens::Counts{.tree = frontier.tree} + nqueens::search(pool, frontier.boards);
}

void solve_and_print(int queens, bool json) {
  const auto start = std::chrono::steady_clock::now();
  const nqueens::Counts counts = solve(queens);
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;

  const char* const backend = apse_backend_name(apse_active_backend());
  const std::size_t gpus = apse::all_gpus().size();
  if (json) {
    const nlohmann::ordered_json object{{"n", queens},         {"solutions", counts.solutions},
                                        {"tree", counts.tree}, {"backend", backend},
                                        {"sublocales", gpus},  {"seconds", took.count()}};
    fmt::print("{}\n", object.dump(2));
  } else {
    fmt::print("{}-Queens: {} solutions in a tree of {} nodes; {:.3f} s on {} {} sublocale(s)\n",
               queens, counts.solutions, counts.tree, took.count(), gpus, backend);
  }
}

}  // namespace

int main(int argc, char** argv) {
  int queens = 12;
  bool json = false;
  const auto add_options = [&](CLI::App& app) {
    app.add_option("--n", queens, "The number of queens")
        ->check(CLI::Range(1, nqueens::kMaxQueens))
        ->capture_default_str();
    app.add_flag("--json", json, "Print one JSON object");
  };
  return program::run(argc, argv, "Counts the solutions of N-Queens on all GPUs.", add_options,
                      [&] { apse::run([&] { solve_and_print(queens, json); }); });
}
