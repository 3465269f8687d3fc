#include "runtime/diag/json.hpp"

#include <fmt/format.h>

#include <cstdint>

#include "base/utf8.hpp"

namespace apse::impl {

std::string json_string(std::string_view text) {
  std::string quoted{'"'};
  quoted.reserve(text.size() + 2);
  for (const char letter : valid_utf8(text)) {
    if (const auto byte = static_cast<std::uint8_t>(letter); byte < 0x20) {
      quoted += fmt::format("\\u{:04x}", byte);
      continue;
    }
    if (letter == '"' || letter == '\\') quoted += '\\';
    quoted += letter;
  }
  return quoted += '"';
}

}  // namespace apse::impl
