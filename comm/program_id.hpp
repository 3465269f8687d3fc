#pragma once

#include <cstdint>

namespace apse::impl::comm {

/// The same in processes that run the same executable, wherever it lies: a hash of its build id,
/// or of its contents if it has none.
std::uint64_t program_id();

}  // namespace apse::impl::comm
