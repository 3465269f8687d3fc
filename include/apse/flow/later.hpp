// Splitting a module in two, around work on a GPU whose result the host needs.
#pragma once

#include <apse/task.h>

#include <apse/detail/bracket.hpp>
#include <apse/error.hpp>
#include <apse/flow/detail/value.hpp>
#include <apse/place.hpp>

#include <memory>
#include <type_traits>
#include <utility>

namespace apse::flow {

/// The result of a module that is not finished yet. then() makes one.
template <class T = void>
class [[nodiscard]] later {
 public:
  /// Finished after all.
  later() requires std::is_void_v<T>
  = default;
  template <class Result>
  requires std::is_same_v<Result, T> later(Result result)  // NOLINT(*-explicit-*): `return result`
      : outcome_{detail::pack(std::move(result))} {}

  explicit later(detail::outcome unfinished) : outcome_{std::move(unfinished)} {}
  detail::outcome release() && { return std::move(outcome_); }

 private:
  detail::outcome outcome_;
};

/// For a module to return: `rest()` is called once the work that the module has queued is done, at
/// the same place and on the same stream. No thread is held meanwhile. `rest` may split again.
///
/// The module's inputs outlive `rest`, so it may capture them by reference. Local arrays must be
/// moved into it. It is not called if the item or the GPU has failed.
template <class Rest>
later<detail::eventual_t<std::invoke_result_t<Rest&>>> then(Rest rest) {
  detail::outcome unfinished;
  unfinished.rest = [held = std::make_shared<Rest>(std::move(rest))] {
    return detail::outcome_of(*held);
  };
  return later<detail::eventual_t<std::invoke_result_t<Rest&>>>{std::move(unfinished)};
}

/// Likewise, and `rest` is given a copy on the host of `value`, such as an array of counts.
template <class T, class Rest>
later<detail::eventual_t<std::invoke_result_t<Rest&, const T&>>> then(const T& value, Rest rest) {
  const place origin = here();
  check(apse_move(origin.host()));
  auto copy = apse::detail::bracket([&] { return std::make_shared<const T>(value); },
                                    [&] { return apse_move(origin); });
  return flow::then(
      [arrived = std::move(copy), use = std::move(rest)]() mutable { return use(*arrived); });
}

}  // namespace apse::flow
