// The compiled pack kernel.
#pragma once

#include <apse/base.h>

#include <cstddef>
#include <span>

namespace apse::impl {

/// Empty if the library was built without that back end's compiler.
std::span<const std::byte> pack_image_for(apse_backend backend);

}  // namespace apse::impl
