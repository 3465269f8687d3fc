// What the examples and apse-bench read.
#pragma once

#include "tests/fuzz/target.hpp"

namespace apse::fuzz {

Target flow_shops();
Target formulas();
Target results();
Target names_in_reports();
Target bench_options();

}  // namespace apse::fuzz
