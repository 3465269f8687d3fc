// A stamp as the plain data that users hold.
#pragma once

#include <apse/event.h>

#include <optional>

#include "base/failure.hpp"
#include "runtime/process/lifecycle.hpp"
#include "runtime/task/stream.hpp"

namespace apse::impl {

inline apse_event encode_event(std::optional<Stamp> stamp) {
  if (!stamp) return {};
  return {{current_epoch() << 32 | stamp->stream->id(), stamp->count}};
}

/// Throws APSE_ERR_INVALID unless this run of the runtime made the event.
inline std::optional<Stamp> decode_event(Runtime& runtime, apse_event event) {
  const auto [origin, count] = event.opaque;
  if (origin == 0 && count == 0) return std::nullopt;
  Stream* const stream = runtime.streams().find(static_cast<std::uint32_t>(origin));
  if (origin >> 32 != current_epoch() || stream == nullptr || count > stream->end().count) {
    fail(APSE_ERR_INVALID, "this is no event, or one from before the last apse_finalize");
  }
  return Stamp{stream, count};
}

}  // namespace apse::impl
