#pragma once

#include <apse/base.h>

namespace apse::impl::gpu {

/// Of a back end that has started, in its vendor's encoding. 0 if there is no driver to ask.
int driver_version(apse_backend started);

}  // namespace apse::impl::gpu
