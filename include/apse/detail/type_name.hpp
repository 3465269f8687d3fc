// The name of a type, for messages.
#pragma once

#include <apse/detail/compiler.hpp>

#include <algorithm>
#include <string_view>

namespace apse::detail {
inline namespace APSE_DETAIL_COMPILER {

template <class Body>
constexpr std::string_view name_of() {
  const std::string_view signature = __PRETTY_FUNCTION__;
  const std::string_view rest = signature.substr(signature.find("Body = ") + 7);
  return rest.substr(0, std::min(rest.find(';'), rest.size() - 1));
}

}  // namespace APSE_DETAIL_COMPILER
}  // namespace apse::detail
