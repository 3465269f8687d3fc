// What becomes of a failure of the transport.
#pragma once

#include <memory>

#include "comm/wire.hpp"

namespace apse::impl::comm {

/// A wire that ends the job, naming the cause, where `inner` throws APSE_ERR_COMM. Nothing less is
/// safe: the other ranks would wait for ever, as there is no way left to tell them, and operations
/// under way cannot be cancelled, so they would go on using buffers that the caller frees.
std::unique_ptr<Wire> with_fatal_failures(std::unique_ptr<Wire> inner);

}  // namespace apse::impl::comm
