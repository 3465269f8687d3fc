// Settings from a JSON file or a command line.
#pragma once

#include <istream>
#include <string>
#include <string_view>
#include <vector>

#include "flow/definition.hpp"

namespace apse::flow::engine {

inline constexpr int kConfigFormatVersion = 1;

// These check the shape, but no name or value. They throw APSE_ERR_CONFIG.

/// "name=value" or "module.name=value".
Assignment read_assignment(std::string_view text);
std::vector<Assignment> read_config_file(const std::string& path);
/// `path` is for messages.
std::vector<Assignment> read_config(std::istream& text, const std::string& path);

}  // namespace apse::flow::engine
