// Puts to the GPU of another locale, on each route.
#include "benchmarks/remote/pair.hpp"
#include "harness/benchmark.hpp"

namespace bench::remote {
namespace {

void run(const Context& context) {
  if constexpr (kMpiBuilt) {
    if (context.machine.locales == 2) return measure_pair(context);
  }
  context.report({"remote", "us", "put from a GPU to another locale's",
                  skipped_row("Apse", kMpiBuilt ? "it takes two locales: use mpirun -n 2"
                                                : "this build has no MPI")});
}

const Registration registration{"remote", run, Locales::all};

}  // namespace
}  // namespace bench::remote
