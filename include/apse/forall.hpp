// Parallel loops.
#pragma once

#include <apse/assert.hpp>
#include <apse/block.hpp>
#include <apse/detail/body_checks.hpp>
#include <apse/detail/compiler.hpp>
#include <apse/detail/loops.hpp>
#include <apse/detail/misuse.hpp>
#include <apse/detail/tile_walks.hpp>
#include <apse/domain.hpp>
#include <apse/global_ptr.hpp>
#include <apse/reducers.hpp>
#include <apse/tuning.hpp>

#include <concepts>
#include <cstdint>
#include <tuple>
#include <type_traits>

namespace apse {

template <reducer... R>
struct reduce_with {
  std::tuple<R&...> variables;
};
template <reducer... R>
struct reduce_into {
  std::tuple<global_ptr<R>...> targets;
};

/// For `forall`, which then waits for the loop's results and merges them into these variables. If
/// it throws, they are unchanged.
template <reducer... R>
[[nodiscard]] reduce_with<R...> with(R&... variables) requires(sizeof...(R) > 0) {
  return {{variables...}};
}

/// For `forall`, which then overwrites these objects with its results, in task order. On a GPU it
/// does not wait, and they are page-locked or within that GPU's reach.
template <reducer... R>
[[nodiscard]] reduce_into<R...> into(global_ptr<R>... targets) requires(sizeof...(R) > 0) {
  return {{targets...}};
}

/// Anything else gets a message.
template <class... Others>
reduce_with<> with(Others&&... /*others*/) requires(!((reducer<std::remove_reference_t<Others>> &&
                                                       std::is_reference_v<Others>)&&...)) {
  static_assert(detail::never<Others...>,
                "with() takes variables that are reducers and not const: declare "
                "apse::sum<double> total, and read total.value() after the loop");
  return {};
}
template <class... Others>
reduce_into<> into(const Others&... /*others*/) {
  static_assert(detail::never<Others...>,
                "into() takes global_ptrs to reducers, as from make_on<apse::sum<double>>(place); "
                "for variables, write with()");
  return {};
}

namespace detail {

template <int N>
using plain_walk = std::conditional_t<N == 1, line_walk, tile_walk<N>>;

template <bool kReduces, int N>
auto walk_over(const domain<N>& indices) {
  return std::conditional_t<kReduces, sweep_walk<N>, plain_walk<N>>{indices};
}
template <bool kReduces>
auto walk_over(range indices) {
  return walk_over<kReduces>(domain<1>{indices});
}
template <bool kReduces>
auto walk_over(std::int64_t count) {
  return walk_over<kReduces>(range{0, count});
}
template <bool kReduces, class Shared, int N>
auto walk_over(const block_domain<Shared, N>& blocks) {
  return block_walk<Shared, N>{blocks};
}

template <class>
inline constexpr bool is_block_domain = false;
template <class Shared, int N>
inline constexpr bool is_block_domain<block_domain<Shared, N>> = true;

template <class>
inline constexpr bool is_domain = false;
template <int N>
inline constexpr bool is_domain<domain<N>> = true;

template <class>
inline constexpr bool is_reduction = false;
template <class... R>
inline constexpr bool is_reduction<reduce_with<R...>> = true;
template <class... R>
inline constexpr bool is_reduction<reduce_into<R...>> = true;

/// A function becomes a pointer to it.
template <class Body>
using stored_body = std::conditional_t<std::is_function_v<Body>, Body*, Body>;

template <class Indices>
struct parameters_over : leading_parameters<1> {};
template <int N>
struct parameters_over<domain<N>> : leading_parameters<N> {};
template <class Shared, int N>
struct parameters_over<block_domain<Shared, N>> : leading_parameters<N, block<Shared>&> {};

template <class Indices, class Body, class... R>
using check_of = body_check<stored_body<Body>, typename parameters_over<Indices>::type, R...>;

/// A fraction would be dropped.
template <class T>
concept loop_bound = std::convertible_to<T, std::int64_t> && !std::floating_point<T>;

template <class... Args>
inline constexpr bool are_bounds_and_body = false;
template <loop_bound First, loop_bound Last, class Body>
inline constexpr bool are_bounds_and_body<First, Last, Body> = true;

}  // namespace detail

/// What `forall` runs over: a count, a range, a domain, or blocks().
template <class Indices>
concept loop_indices = detail::loop_bound<Indices> || std::same_as<Indices, range> ||
    detail::is_domain<Indices> || detail::is_block_domain<Indices>;

/// What with() and into() return.
template <class Results>
concept loop_results = detail::is_reduction<Results>;

inline namespace APSE_DETAIL_COMPILER {

/// Runs `body(i, j, ...)` for each of the indices, in parallel, here. If there are none, or the
/// count is negative, nothing runs. Over blocks(), whose size is their own, `options` do nothing.
///
/// On a GPU the body is an APSE_KERNEL lambda or functor that captures by value, and this returns
/// once the kernel is queued. A body with no code for that GPU is an error.
///
/// On a host it may also be a plain lambda or a function. The loop follows this task's earlier
/// operations and returns when it is done; what its body queued is done by the task's next fence.
/// If the body throws, the loop ends early and rethrows the first exception.
template <loop_indices Indices, class Body>
void forall(const Indices& indices, tuning options, const Body& body) {
  if constexpr (detail::check_of<Indices, Body>::passes()) {
    const detail::stored_body<Body>& callable = body;
    detail::run_loop(detail::loop_site{options}, detail::walk_over<false>(indices), callable);
  } else {
    detail::check_of<Indices, Body>::explain();
  }
}

/// Likewise, where the body's last parameters are references to reducers of its thread's own, which
/// it only adds to. The same loop at the same place always gives the same bits, and on the CPU it
/// does so with any number of threads.
template <loop_indices Indices, class... R, class Body>
void forall(const Indices& indices, tuning options, const reduce_with<R...>& results,
            const Body& body) {
  if constexpr (detail::check_of<Indices, Body, R...>::passes()) {
    const detail::stored_body<Body>& callable = body;
    const auto run = [&](R&... variables) {
      detail::reduce_to_variables(detail::loop_site{options}, detail::walk_over<true>(indices),
                                  callable, variables...);
    };
    std::apply(run, results.variables);
  } else if constexpr (sizeof...(R) > 0) {  // Otherwise with() has given its message.
    detail::check_of<Indices, Body, R...>::explain();
  }
}

template <loop_indices Indices, class... R, class Body>
void forall(const Indices& indices, tuning options, const reduce_into<R...>& results,
            const Body& body) {
  if constexpr (detail::check_of<Indices, Body, R...>::passes()) {
    const detail::stored_body<Body>& callable = body;
    const auto run = [&](global_ptr<R>... targets) {
      detail::reduce_to_memory(detail::loop_site{options}, detail::walk_over<true>(indices),
                               callable, targets...);
    };
    std::apply(run, results.targets);
  } else if constexpr (sizeof...(R) > 0) {
    detail::check_of<Indices, Body, R...>::explain();
  }
}

template <loop_indices Indices, class Body>
void forall(const Indices& indices, const Body& body) {
  forall(indices, tuning{}, body);
}

template <loop_indices Indices, loop_results Results, class Body>
void forall(const Indices& indices, const Results& results, const Body& body) {
  forall(indices, tuning{}, results, body);
}

/// For each i in [first, last).
template <class Body>
void forall(std::int64_t first, std::int64_t last, const Body& body) {
  forall(range{first, last}, body);
}

/// Any other call gets a message.
template <class Indices, class... Rest>
void forall(const Indices& /*indices*/,
            const Rest&... /*rest*/) requires(!detail::are_bounds_and_body<Indices, Rest...>) {
  if constexpr (loop_indices<Indices>) {
    static_assert(detail::never<Indices>,
                  "forall: write forall(indices, [tuning], [apse::with(reducers...)], body), in "
                  "that order; the indices are one integer, range{first, last} or domain{n, m}");
  } else {
    static_assert(
        detail::never<Indices>,
        "forall: loop over an integer count, a range, a domain such as a.domain(), or blocks(); "
        "for distributed arrays write forall(a.distributed_domain(), [views(a, ...)], "
        "[apse::with(reducers...)], make_body)");
  }
}

}  // namespace APSE_DETAIL_COMPILER
}  // namespace apse
