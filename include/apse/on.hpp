// Moving a task to another place.
#pragma once

#include <apse/task.h>

#include <apse/detail/bracket.hpp>
#include <apse/event.hpp>
#include <apse/place.hpp>

#include <type_traits>
#include <utility>

namespace apse {

/// Runs `body` with `where` as here(), waits for this task's operations and for the branches that
/// the body began, and returns its result. The task comes back even if the body throws.
template <class Body>
std::invoke_result_t<Body> on(place where, Body&& body) {
  check(apse_enter(where));
  return detail::bracket(std::forward<Body>(body), apse_leave);
}

/// Runs `body` now, at `where`, on a branch that follows this task's earlier operations but not its
/// other branches, and does not wait for what it queued. fence(), or the end of the enclosing `on`
/// or task, joins the branch.
template <class Body>
event begin_on(place where, Body&& body) {
  static_assert(std::is_void_v<std::invoke_result_t<Body>>, "a branch's result would be dropped");
  check(apse_branch_begin(where));
  apse_event done{};
  detail::bracket(std::forward<Body>(body), [&done] { return apse_branch_end(&done); });
  return event{done};
}

}  // namespace apse
