// Kernel images, before a loader sees them.
#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace apse::impl::gpu {

/// A copy that ends in a zero, as PTX must. Loaders take no size and trust an image's own headers,
/// so one that is empty, or shorter than its headers say, is APSE_ERR_INVALID.
std::string checked_image(std::span<const std::byte> image);

}  // namespace apse::impl::gpu
