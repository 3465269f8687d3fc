#include <apse/attribute.h>

#include <algorithm>
#include <array>

#include "gpu/cuda/cuda_backend.hpp"
#include "gpu/cuda/driver.hpp"

namespace apse::impl::gpu {

#define APSE_CHECK_NUMBER(NAME, cuda, hip) static_assert(CU_DEVICE_ATTRIBUTE_##NAME == (cuda));
APSE_GPU_ATTRIBUTES(APSE_CHECK_NUMBER)
#undef APSE_CHECK_NUMBER

int cuda_attribute(int cuda_number) {
#define APSE_LIST(NAME, cuda, hip) cuda,
  constexpr std::array kListed{APSE_GPU_ATTRIBUTES(APSE_LIST)};
#undef APSE_LIST
  return std::ranges::count(kListed, cuda_number) != 0 ? cuda_number : -1;
}

}  // namespace apse::impl::gpu
