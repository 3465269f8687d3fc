// What a benchmark is, and how it joins the program.
#pragma once

#include <apse/init.h>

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

  /// For starting Apse, with its pools, on the machine's back end.
  [[nodiscard]] apse_config config(int sublocales) const {
    apse_config chosen = APSE_CONFIG_INIT;
    chosen.backend = machine.backend;
    chosen.sublocales = sublocales;
    chosen.check = APSE_OFF;
    return chosen;
  }
};

/// Apse is stopped when it is called, and again when it returns. It throws on a wrong answer.
using Benchmark = void (*)(const Context&);

std::map<std::string, Benchmark>& benchmarks();

/// Each benchmark defines one of these at namespace scope.
struct Registration {
  Registration(const char* name, Benchmark run) noexcept { benchmarks().emplace(name, run); }
};

}  // namespace bench
