// Tapes as CUDA graphs.
#pragma once

#include <memory>

#include "gpu/backend.hpp"
#include "gpu/cuda/driver.hpp"

namespace apse::impl::gpu::cuda {

/// `context` is that of the GPU's card, and outlives the result.
std::unique_ptr<Graph> make_graph(Backend& backend, int gpu, CUcontext context, const Tape& tape);

}  // namespace apse::impl::gpu::cuda
