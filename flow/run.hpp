// A run of a job, from its checks to its report.
#pragma once

#include "flow/collective.hpp"
#include "flow/definition.hpp"

namespace apse::flow::engine {

report run(const Definition& definition, Team team);

}  // namespace apse::flow::engine
