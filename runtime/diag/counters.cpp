#include "runtime/diag/counters.hpp"

#include <array>

#include "runtime/process/task.hpp"
#include "runtime/remote/services.hpp"

namespace apse::impl {

apse_counters counters_of(Runtime& runtime, apse_place where, const Yield& yield) {
  if (runtime.is_remote(where)) {
    return comm::unpack<apse_counters>(
        runtime.world()->call(where.locale, service::kCounters, comm::bytes_of(where), yield));
  }
  const int sublocale = runtime.sublocale_of(where);
  apse_counters counters{};
  for (const Task* const task : runtime.all_tasks()) {
    task->timeline.watch().add_to(counters, sublocale);
  }
  for (const Stamp end : runtime.streams().ends()) {
    if (end.stream->gpu() == sublocale) counters.driver_events += end.stream->events_recorded();
  }
  runtime.pools().add_to(counters, sublocale);
  return counters;
}

void offer_counters(Runtime& runtime, comm::World& world) {
  world.offer(service::kCounters, [&](comm::ByteView request, comm::Conversation& /*caller*/) {
    return comm::pack(counters_of(runtime, comm::unpack<apse_place>(request)));
  });
}

const char* route_text(apse_route route) {
  static constexpr std::array kNames{"upload",       "download", "staged upload", "staged download",
                                     "within a GPU", "peer",     "relayed",       "within a host",
                                     "mapped",       "message"};
  static_assert(kNames.size() == APSE_ROUTE_MESSAGE + 1);
  return route >= 0 && route < std::ssize(kNames) ? kNames[static_cast<std::size_t>(route)]
                                                  : nullptr;
}

}  // namespace apse::impl
