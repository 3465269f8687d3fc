// NVIDIA GPUs, through the driver API.
#pragma once

#include <memory>

#include "gpu/backend.hpp"

namespace apse::impl::gpu {

/// Throws APSE_ERR_UNSUPPORTED, with the reason, if there is no driver or no card.
std::unique_ptr<Backend> start_cuda();

}  // namespace apse::impl::gpu
