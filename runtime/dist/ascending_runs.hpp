// Sends sorted numbers as the gaps between them, which take fewer bytes.
#pragma once

#include <vector>

#include "runtime/dist/algorithm_call.hpp"
#include "runtime/dist/copy_plans.hpp"

namespace apse::impl::distributed {

/// Assignments::copy_runs() between whole arrays in blocks, which the runs cover. Each run has
/// unsigned numbers that ascend, and no two join the same parts.
void copy_ascending_runs(AlgorithmCall& call, const Section& to, const Section& from,
                         const std::vector<Run>& runs);

}  // namespace apse::impl::distributed
