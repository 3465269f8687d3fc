// A stamp as the plain data that users hold.
#pragma once

#include <apse/event.h>

#include <optional>

#include "base/failure.hpp"
#include "runtime/process/task.hpp"
#include "runtime/task/stream.hpp"

namespace apse::impl {

/// Tells this run of this locale from all others, as far as 48 bits can.
inline std::uint64_t event_origin() {
  return (current_epoch() << 24 | static_cast<std::uint64_t>(current_task().runtime.locale()))
         << 16;
}

inline apse_event encode_event(std::optional<Stamp> stamp) {
  if (!stamp) return {};
  return {{event_origin() | stamp->stream->id(), stamp->count}};
}

/// Throws APSE_ERR_INVALID unless this run of the runtime made the event.
inline std::optional<Stamp> decode_event(Runtime& runtime, apse_event event) {
  const auto [origin, count] = event.opaque;
  if (origin == 0 && count == 0) return std::nullopt;
  const auto id = static_cast<std::uint16_t>(origin);
  Stream* const stream = runtime.streams().find(id);
  if (origin - id != event_origin() || stream == nullptr || count > stream->end().count) {
    fail(APSE_ERR_INVALID,
         "this is no event, or one of another locale, or from before the last apse_finalize");
  }
  return Stamp{stream, count};
}

}  // namespace apse::impl
