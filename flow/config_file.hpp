// Settings from a JSON file.
#pragma once

#include <string>
#include <vector>

#include "flow/definition.hpp"

namespace apse::flow::engine {

inline constexpr int kConfigFormatVersion = 1;

/// Checks the file's shape, but no name or value in it.
std::vector<Assignment> read_config_file(const std::string& path);

}  // namespace apse::flow::engine
