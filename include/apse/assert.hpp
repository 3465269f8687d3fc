// Assertions that work inside kernels.
#pragma once

#include <apse/detail/halt.hpp>

/// For the body of a `forall` and whatever it calls, in every kind of build. If the condition is
/// false, that iteration stops; others may or may not run. The task's next wait then throws
/// APSE_ERR_HALT with the file, line and condition, and Apse stays usable.
///
/// On the CPU it works by an exception, so it must not pass through a `noexcept` function.
#define APSE_ASSERT(...)                               \
  (__builtin_expect(static_cast<bool>(__VA_ARGS__), 1) \
       ? static_cast<void>(0)                          \
       : ::apse::detail::fail_assertion(               \
             __LINE__,                                 \
             __FILE__ ":" APSE_DETAIL_TEXT_OF(__LINE__) ": assertion `" #__VA_ARGS__ "` failed"))

#define APSE_DETAIL_TEXT_OF(macro) APSE_DETAIL_QUOTED(macro)
#define APSE_DETAIL_QUOTED(tokens) #tokens
