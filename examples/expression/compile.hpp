// From source to the bytes of an image. No compiler may fuse a product with a sum, so that the host
// can check the answer. A failure is a std::runtime_error.
#pragma once

#include <cstdint>
#include <string>

namespace expression {

enum class CudaOutput : std::uint8_t { ptx, cubin };

/// By NVRTC, which needs no GPU. `architecture` is as 90 for sm_90.
std::string compile_cuda(const std::string& source, int architecture, CudaOutput output);

/// A shared object, by the `cc` on the PATH.
std::string compile_c(const std::string& source);

}  // namespace expression
