// How messages spell things.
#pragma once

#include <apse/base.h>

#include <cstdint>
#include <string>

namespace apse::impl {

/// As "80000 bytes", "64 MiB" or, where that would be inexact, "1.5 MiB (1572865 bytes)".
std::string bytes_text(std::uint64_t bytes);

/// As "GPU 1" or "the host".
std::string sublocale_text(std::int32_t sublocale);

/// As APSE_BACKEND spells it.
const char* backend_text(apse_backend backend);

}  // namespace apse::impl
