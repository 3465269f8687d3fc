// NVIDIA GPUs, through the driver API.
#pragma once

#include <memory>

#include "gpu/backend.hpp"

namespace apse::impl::gpu {

/// Throws APSE_ERR_UNSUPPORTED, with the reason, if there is no driver or no card.
std::unique_ptr<Backend> start_cuda();

/// CUDA's number for one of APSE_GPU_ATTRIBUTES, or -1. It needs no driver.
int cuda_attribute(int cuda_number);

}  // namespace apse::impl::gpu
