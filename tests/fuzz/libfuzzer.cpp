// Runs one target under libFuzzer, which leaves alone the options that start with two dashes.
//
//   --list          prints the names of the targets
//   --target=NAME   chooses one
//   --seeds=FOLDER  first writes its inputs there
#include <fmt/core.h>

#include <cstdlib>
#include <fstream>
#include <span>

#include "tests/fuzz/target.hpp"

namespace {

bool (*chosen)(std::string_view input) = nullptr;

std::optional<std::string> option(std::span<char*> arguments, std::string_view start) {
  for (const std::string_view each : arguments) {
    if (each.starts_with(start)) return std::string{each.substr(start.size())};
  }
  return std::nullopt;
}

void write_seeds(const apse::fuzz::Target& target, const std::string& folder) {
  int number = 0;
  for (const auto* const inputs : {&target.sound, &target.flawed}) {
    for (const std::string& input : *inputs) {
      std::ofstream{fmt::format("{}/seed-{}", folder, number++), std::ios::binary} << input;
    }
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer's signature
extern "C" int LLVMFuzzerInitialize(int* count, char*** values) {
  const std::span arguments{*values, static_cast<std::size_t>(*count)};
  const bool lists = option(arguments, "--list").has_value();
  for (const apse::fuzz::Target& target : apse::fuzz::all_targets()) {
    if (lists) fmt::print("{}\n", target.name);
    if (option(arguments, "--target=") != target.name) continue;
    chosen = target.run;
    if (const auto folder = option(arguments, "--seeds=")) write_seeds(target, *folder);
  }
  if (chosen != nullptr) return 0;
  if (!lists) fmt::print(stderr, "--target=NAME must name one of those that --list prints\n");
  std::exit(lists ? 0 : 2);  // NOLINT(concurrency-mt-unsafe): there is one thread
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen({reinterpret_cast<const char*>(data), size});
  return 0;
}
