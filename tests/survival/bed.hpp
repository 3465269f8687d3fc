// What the tests of this folder run on, and how they are told to do more or less.
#pragma once

#include <cstdlib>
#include <string>

#include "runtime/config/settings.hpp"
#include "runtime/process/runtime.hpp"
#include "tests/support/runtime_test.hpp"

/// A child of a process that has used a GPU can use neither it nor Apse.
#define SKIP_UNLESS_FORKS_CAN_RUN() \
  if (!::apse::test::is_cpu_chosen()) GTEST_SKIP() << "it forks"

namespace apse::test {

inline bool is_cpu_chosen() { return impl::read_settings({}).backend == APSE_BACKEND_CPU; }

/// From an environment variable.
inline std::uint64_t number_named(const char* name, std::uint64_t otherwise) {
  const char* const text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  if (text == nullptr) return otherwise;
  char* end = nullptr;
  const double number = std::strtod(text, &end);
  if (end == text || *end != '\0' || !(number >= 1 && number <= 1e15)) {
    throw std::invalid_argument{std::string{name} + " is no number from 1 to 1e15: " + text};
  }
  return static_cast<std::uint64_t>(number);
}

/// Three cards for the CPU back end, of which the last is no peer of the others.
inline void play_three_cards(impl::TestBed& bed) {
  bed.cpu_machine = impl::gpu::plain_cpu_machine(3, 2);
  bed.cpu_machine->peers = [](int from, int to) { return from / 2 == to / 2; };
}

inline std::vector<place> own_places() {
  std::vector<place> places{here().host()};
  for (const place each : here().gpus()) places.push_back(each);
  return places;
}

/// Counts round, like gpu().
inline place own_gpu(int index = 0) { return here().gpu(index % here().gpu_count()); }

}  // namespace apse::test
