#include "base/failure.hpp"

#include <cstdio>

namespace apse::impl {

void throw_failure(apse_status status, fmt::string_view format, fmt::format_args args) {
  throw Failure{status, fmt::vformat(format, args)};
}

void warn(const std::string& message) {
  static_cast<void>(std::fputs(("apse: " + message + "\n").c_str(), stderr));
}

}  // namespace apse::impl
