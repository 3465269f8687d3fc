#include "harness/benchmark.hpp"

namespace bench {

// Not inline: GCC and hipcc would give the static different names, and so make two.
std::map<std::string, Benchmark>& benchmarks() {
  static std::map<std::string, Benchmark> by_name;
  return by_name;
}

}  // namespace bench
