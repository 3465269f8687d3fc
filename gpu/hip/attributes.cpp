#include <apse/attribute.h>

#include "gpu/hip/driver.hpp"
#include "gpu/hip/hip_backend.hpp"

namespace apse::impl::gpu {

int hip_attribute(int cuda_number) {
  switch (cuda_number) {
#define APSE_TRANSLATE(NAME, cuda, hip) \
  case cuda: return hipDeviceAttribute##hip;
    APSE_GPU_ATTRIBUTES(APSE_TRANSLATE)
#undef APSE_TRANSLATE
    default: return -1;
  }
}

}  // namespace apse::impl::gpu
