#include "runtime/abi/event_code.hpp"

#include <utility>

#include "runtime/future/continuations.hpp"

namespace apse::impl {
namespace {

/// Set where a count would be, in an event that is a ticket of the EventBook.
constexpr std::uint64_t kTicketBit = std::uint64_t{1} << 63;

/// Tells this run of this locale from all others, as far as 48 bits can.
std::uint64_t event_origin(const Runtime& runtime) {
  return (current_epoch() << 24 | static_cast<std::uint64_t>(runtime.locale())) << 16;
}

std::optional<Milestone> find_event(Runtime& runtime, apse_event event) {
  const auto [origin, count] = event.opaque;
  if (origin == 0 && count == 0) return Milestone{};
  const auto id = static_cast<std::uint16_t>(origin);
  if (origin - id != event_origin(runtime)) return std::nullopt;
  if (count >= kTicketBit) return runtime.continuations().event_book().find(count - kTicketBit);
  Stream* const stream = runtime.streams().find(id);
  if (stream == nullptr || count > stream->end().count) return std::nullopt;
  return Milestone{Stamp{stream, count}};
}

}  // namespace

apse_event encode_event(Runtime& runtime, std::optional<Stamp> stamp, const VerdictList& verdicts) {
  if (!verdicts.empty()) {
    const std::uint64_t ticket = runtime.continuations().event_book().enter({stamp, verdicts});
    return {{event_origin(runtime), kTicketBit | ticket}};
  }
  if (!stamp) return {};
  return {{event_origin(runtime) | stamp->stream->id(), stamp->count}};
}

Milestone decode_event(Runtime& runtime, apse_event event) {
  if (std::optional<Milestone> found = find_event(runtime, event)) return std::move(*found);
  fail(APSE_ERR_INVALID,
       "this is no event, or one of another locale, or from before the last apse_finalize");
}

}  // namespace apse::impl
