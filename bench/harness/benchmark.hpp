// What a benchmark is, and how it joins the program.
#pragma once

#include <apse/init.h>

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "harness/machine.hpp"
#include "harness/result.hpp"

namespace bench {

struct Context {
  Machine machine;
  bool quick;
  std::function<void(const Result&)> report;

  /// For starting Apse, with its pools, on the machine's back end, and without the job's other
  /// locales.
  [[nodiscard]] apse_config config(int sublocales) const {
    apse_config chosen = APSE_CONFIG_INIT;
    chosen.backend = machine.backend;
    chosen.sublocales = sublocales;
    chosen.check = APSE_OFF;
    chosen.mpi_comm = machine.own_communicator;
    return chosen;
  }
};

/// Who runs a benchmark under a launcher.
enum class Locales : std::uint8_t { first, all };

struct Benchmark {
  /// Apse is stopped when it is called, and again when it returns. It throws on a wrong answer.
  void (*run)(const Context&);
  Locales locales;
};

std::map<std::string, Benchmark>& benchmarks();

/// Each benchmark defines one of these at namespace scope.
struct Registration {
  Registration(const char* name, void (*run)(const Context&),
               Locales locales = Locales::first) noexcept {
    benchmarks().emplace(name, Benchmark{run, locales});
  }
};

}  // namespace bench
