// gups: the command line of random_access.cpp.
#include <apse/place.hpp>
#include <apse/run.hpp>

#include <fmt/core.h>
#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include <stdexcept>
#include <string>

#include "program.hpp"
#include "random_access.hpp"

namespace {

void print(int log_size, const gups::Outcome& outcome, bool json) {
  const double rate = static_cast<double>(outcome.updates) / outcome.seconds / 1e9;
  const std::string checksum = fmt::format("{:#018x}", outcome.checksum);
  const char* const backend = apse_backend_name(apse_active_backend());
  const std::size_t gpus = apse::all_gpus().size();
  if (json) {
    const nlohmann::ordered_json object{
        {"log_size", log_size},     {"updates", outcome.updates},      {"checksum", checksum},
        {"errors", outcome.errors}, {"seconds", outcome.seconds},      {"gups", rate},
        {"backend", backend},       {"locales", apse::locale_count()}, {"sublocales", gpus}};
    fmt::print("{}\n", object.dump(2));
  } else {
    fmt::print("{} updates of 2^{} words in {:.3f} s: {:.4f} GUPS\n", outcome.updates, log_size,
               outcome.seconds, rate);
    fmt::print("Checksum {}, {} errors; on {} {} sublocale(s) of {} locale(s)\n", checksum,
               outcome.errors, gpus, backend, apse::locale_count());
  }
}

}  // namespace

int main(int argc, char** argv) {
  int log_size = 20;
  bool json = false;
  const auto add_options = [&](CLI::App& app) {
    app.add_option("--log-size", log_size, "The table has 2 to this power words")
        ->check(CLI::Range(1, gups::kMaxLogSize))
        ->capture_default_str();
    app.add_flag("--json", json, "Print one JSON object");
  };
  return program::run(argc, argv, "Makes random atomic updates of a table that spans all GPUs.",
                      add_options, [&] {
                        const apse::runtime runtime;
                        const gups::Outcome outcome = gups::run(log_size);
                        if (apse::here().locale() != 0) return;
                        print(log_size, outcome, json);
                        if (outcome.errors != 0) throw std::runtime_error{"the table is wrong"};
                      });
}
