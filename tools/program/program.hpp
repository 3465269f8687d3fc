// What the main() of every program shares: --help and the exit codes.
#pragma once

#include <functional>

#include "progress.hpp"

// Slow to compile, so only programs that have options include it.
namespace CLI {
class App;
}

namespace program {

/// Parses the command line and runs `body`, which fails by throwing. Returns the exit code: 0, 1
/// for a wrong answer or a failure, or 2 for bad usage, a bad setting or std::invalid_argument.
int run(int argc, char** argv, const char* description,
        const std::function<void(CLI::App&)>& add_options, const std::function<void()>& body);

/// Likewise, with no option but --help.
inline int run(int argc, char** argv, const char* description, const std::function<void()>& body) {
  return run(
      argc, argv, description, [](CLI::App& /*app*/) {}, body);
}

}  // namespace program
