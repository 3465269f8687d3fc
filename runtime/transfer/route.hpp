// Counting the puts, gets and copies that the program asks for.
#pragma once

#include <apse/counters.h>

#include <cstddef>

#include "runtime/process/task.hpp"
#include "runtime/remote/endpoint.hpp"

namespace apse::impl {

/// The way that a copy takes, and the sublocale at which it counts.
struct Way {
  apse_route route;
  int sublocale;
};

inline Way way_of(const Task& task, const Located& dst, const Located& src) {
  const int to = dst.sublocale();
  const int from = src.sublocale();
  if (to == from) return {to == APSE_HOST ? APSE_ROUTE_WITHIN_HOST : APSE_ROUTE_WITHIN_GPU, to};
  if (from == APSE_HOST)
    return {src.is_pinned() ? APSE_ROUTE_UPLOAD : APSE_ROUTE_STAGED_UPLOAD, to};
  if (to == APSE_HOST) {
    return {dst.is_pinned() ? APSE_ROUTE_DOWNLOAD : APSE_ROUTE_STAGED_DOWNLOAD, from};
  }
  return {task.runtime.pools().are_peers(to, from) ? APSE_ROUTE_PEER : APSE_ROUTE_RELAYED, to};
}

inline Way way_of(const Task& task, const Endpoint& dst, const Endpoint& src) {
  const auto is_own = [&](const Endpoint& end) {
    return end.at.place.locale == task.runtime.locale();
  };
  if (is_own(dst) && is_own(src)) return way_of(task, *dst.near, *src.near);
  return {dst.near && src.near ? APSE_ROUTE_MAPPED : APSE_ROUTE_MESSAGE,
          is_own(dst)   ? dst.at.place.sublocale
          : is_own(src) ? src.at.place.sublocale
                        : APSE_HOST};
}

/// Runs `copy`, and counts it unless it throws. The ends are both Located, or both Endpoints.
template <class Memory, class Copy>
void counted(Task& task, const Memory& dst, const Memory& src, std::size_t bytes, Copy copy) {
  const Way way = way_of(task, dst, src);
  Watch& watch = task.timeline.watch();
  if (Listener* const listener = watch.listener()) [[unlikely]]
    listener->note_copy(way.route, bytes);
  copy();
  watch.count_copy(way.sublocale, way.route, bytes);
}

}  // namespace apse::impl
