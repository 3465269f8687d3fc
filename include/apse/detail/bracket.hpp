// Pairs a body with the C call that must follow it.
#pragma once

#include <apse/error.hpp>

#include <type_traits>
#include <utility>

namespace apse::detail {

/// Runs `body`, then `close` even if the body threw. The body's exception outranks close's status.
template <class Body, class Close>
std::invoke_result_t<Body> bracket(Body&& body, Close close) {
  using result = std::invoke_result_t<Body>;
  const auto closing_on_throw = [&]() -> result {
    try {
      return std::forward<Body>(body)();
    } catch (...) {
      static_cast<void>(close());
      throw;
    }
  };
  if constexpr (std::is_void_v<result>) {
    closing_on_throw();
    check(close());
  } else {
    result value = closing_on_throw();
    check(close());
    if constexpr (std::is_reference_v<result>) {
      return static_cast<result>(value);
    } else {
      return value;
    }
  }
}

}  // namespace apse::detail
