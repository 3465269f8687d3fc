// Small operations that reach the driver together.
#pragma once

#include <apse/batch.h>

#include <apse/detail/bracket.hpp>
#include <apse/error.hpp>

#include <concepts>
#include <utility>

namespace apse {

/// Runs `body` now, and returns its result once what it gave to GPUs is queued. The meaning is that
/// of `body()`; a batch that recurs costs about half. <apse/batch.h> has the rules.
template <std::invocable Body>
decltype(auto) batch(Body&& body) {
  check(apse_batch_begin());
  return detail::bracket(std::forward<Body>(body), apse_batch_end);
}

}  // namespace apse
