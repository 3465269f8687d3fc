// Scans.
#pragma once

#include "runtime/algorithm/workspace.hpp"

namespace apse::impl {

enum class ScanKind : std::uint8_t { inclusive, exclusive };

/// On a GPU, returns once queued. The arrays are aligned, not empty, and either the same or apart.
void scan(const AlgorithmContext& context, const Operator& op, ScanKind kind, const Located& dst,
          const Located& src);

}  // namespace apse::impl
