// Names may hold any bytes, and the formats that they are written to may not.
#pragma once

#include <string>
#include <string_view>

namespace apse::impl {

/// With U+FFFD for each byte that is not UTF-8.
std::string valid_utf8(std::string_view text);

}  // namespace apse::impl
