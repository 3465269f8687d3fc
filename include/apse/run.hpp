// Starting and stopping the runtime.
#pragma once

#include <apse/init.h>
#include <apse/task.h>

#include <apse/detail/bracket.hpp>
#include <apse/error.hpp>

#include <type_traits>
#include <utility>

namespace apse {

/// Starts Apse, runs `body` on locale 0, waits for its work, stops Apse, and returns the body's
/// result. Fields of `config` that are left zero come from the environment.
template <class Body>
std::invoke_result_t<Body> run(apse_config config, Body&& body) {
  config.size = sizeof(config);
  check(apse_init(&config));
  return detail::bracket(std::forward<Body>(body), [] {
    // Where someone else keeps Apse running, finalizing waits for nothing.
    const apse_status fenced = apse_fence();
    const apse_status finalized = apse_finalize();
    return finalized != APSE_OK ? finalized : fenced;
  });
}

template <class Body>
std::invoke_result_t<Body> run(Body&& body) {
  return run(apse_config{}, std::forward<Body>(body));
}

/// Keeps Apse running while it lives, for programs and libraries that cannot wrap themselves in
/// run(). Its destructor cannot report a fault in queued work: call fence() first.
class runtime {
 public:
  explicit runtime(apse_config config = {}) {
    config.size = sizeof(config);
    check(apse_init(&config));
  }
  runtime(const runtime&) = delete;
  runtime& operator=(const runtime&) = delete;
  ~runtime() { static_cast<void>(apse_finalize()); }
};

}  // namespace apse
