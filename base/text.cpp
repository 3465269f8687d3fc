#include "base/text.hpp"

#include <fmt/core.h>

#include "base/units.hpp"

namespace apse::impl {

std::string bytes_text(std::uint64_t bytes) {
  if (bytes < MiB) return fmt::format("{} bytes", bytes);
  if (bytes % GiB == 0) return fmt::format("{} GiB", bytes / GiB);
  if (bytes % MiB == 0) return fmt::format("{} MiB", bytes / MiB);
  const std::size_t unit = bytes < GiB ? MiB : GiB;
  return fmt::format("{:.1f} {} ({} bytes)", static_cast<double>(bytes) / static_cast<double>(unit),
                     unit == MiB ? "MiB" : "GiB", bytes);
}

std::string sublocale_text(std::int32_t sublocale) {
  return sublocale == APSE_HOST ? "the host" : fmt::format("GPU {}", sublocale);
}

const char* backend_text(apse_backend backend) {
  switch (backend) {
    case APSE_BACKEND_UNSET: return "unset";
    case APSE_BACKEND_AUTO: return "auto";
    case APSE_BACKEND_CUDA: return "cuda";
    case APSE_BACKEND_HIP: return "hip";
    case APSE_BACKEND_CPU: return "cpu";
    default: return "unknown";
  }
}

}  // namespace apse::impl
