// The naive program is the fast program: every task allocates, copies and frees in its inner loop,
// and none stalls another. loop.c is the same program in C.
#include <apse/apse.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <stdexcept>

#include "program.hpp"

namespace {

constexpr std::int64_t kRounds = 40'000;
constexpr std::int64_t kElements = 10'000;

void expect_threes(const apse::array<std::int64_t>& a_d) {
  apse::on(a_d.where().host(), [&] {
    const apse::array<std::int64_t> back = a_d;  // NOLINT(*-unnecessary-copy-*): to the host
    if (std::count(back.begin(), back.end(), 3) != kElements) {
      throw std::runtime_error{"wrong data on " + to_string(a_d.where())};
    }
  });
}

void run_rounds(apse::place gpu, std::int64_t rounds) {
  for (std::int64_t round = 1; round <= rounds; ++round) {
    const apse::array<std::int64_t> a(kElements, 3);
    apse::on(gpu, [&] {
      const apse::array<std::int64_t> a_d = a;  // NOLINT(*-unnecessary-copy-*): to the GPU
      if (round == rounds) expect_threes(a_d);
    });
  }
}

void loop() {
  const auto gpus = apse::all_gpus();
  const std::int64_t rounds_each = kRounds / std::ssize(gpus);
  const auto start = std::chrono::steady_clock::now();

  apse::coforall(
      gpus, [=](apse::place gpu) { apse::on(gpu.host(), [=] { run_rounds(gpu, rounds_each); }); });

  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  fmt::print("{} GPU(s) ran {} rounds each in {:.3f} s\n", gpus.size(), rounds_each, took.count());
}

}  // namespace

int main(int argc, char** argv) {
  return program::run(argc, argv, "Allocates, copies and frees in a loop, on every GPU at once.",
                      [] { apse::run(loop); });
}
