#include "runtime/transfer/pack_image.hpp"

#include "base/embed.hpp"

#ifdef APSE_PACK_IMAGE
APSE_EMBED(pack_image, APSE_PACK_IMAGE);
#endif

namespace apse::impl {

std::span<const std::byte> pack_image_for([[maybe_unused]] apse_backend backend) {
#ifdef APSE_PACK_IMAGE
  if (backend == APSE_PACK_BACKEND) return {pack_image_begin, pack_image_end};
#endif
  return {};
}

}  // namespace apse::impl
