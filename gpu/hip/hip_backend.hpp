// AMD GPUs, through HIP.
#pragma once

#include <memory>

#include "gpu/backend.hpp"

namespace apse::impl::gpu {

/// Throws APSE_ERR_UNSUPPORTED, with the reason, if there is no ROCm or no card.
std::unique_ptr<Backend> start_hip();

}  // namespace apse::impl::gpu
