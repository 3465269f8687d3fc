#include "tests/fuzz/programs/targets.hpp"

namespace apse::fuzz {

std::vector<Target> all_targets() {
  return {flow_shops(), formulas(), results(), names_in_reports(), bench_options()};
}

}  // namespace apse::fuzz
