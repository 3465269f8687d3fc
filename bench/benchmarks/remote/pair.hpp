#pragma once

#include "harness/benchmark.hpp"

namespace bench::remote {

/// Both locales of a job of two call it. A failure ends the job, as the other may be inside MPI.
void measure_pair(const Context& context);

}  // namespace bench::remote
