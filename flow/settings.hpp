// Gives the job and its modules their values: the program's first, then the user's.
#pragma once

#include "flow/definition.hpp"
#include "flow/graph.hpp"

namespace apse::flow::engine {

const char* to_string(device where);

/// Changes the graph's modules, and returns the job's own settings. Throws APSE_ERR_CONFIG for an
/// unknown name or an unfit value, and says where it was given.
options apply_settings(const Definition& definition, Graph& graph);

}  // namespace apse::flow::engine
