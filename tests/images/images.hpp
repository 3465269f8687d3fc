#pragma once

#include <apse/base.h>

#include <cstddef>
#include <span>

namespace apse::test {

/// kernels.cpp as a shared object for the CPU, and otherwise from this build's GPU compiler.
std::span<const std::byte> image_for(apse_backend backend);

}  // namespace apse::test
