// The images are part of the program, so that it can be taken to another machine alone.
#include "tests/images/images.hpp"

#include "base/embed.hpp"

APSE_EMBED(host_image, APSE_HOST_IMAGE);
APSE_EMBED(device_image, APSE_DEVICE_IMAGE);

namespace apse::test {

std::span<const std::byte> image_for(apse_backend backend) {
  return backend == APSE_BACKEND_CPU ? std::span{host_image_begin, host_image_end}
                                     : std::span{device_image_begin, device_image_end};
}

}  // namespace apse::test
