// Inside the library a failure is an exception. The C ABI turns it into a status.
#pragma once

#include <apse/base.h>

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

namespace apse::impl {

/// Where in its source a kernel has halted.
struct HaltSite {
  std::int32_t code;
  std::int32_t line;
};

class Failure : public std::runtime_error {
 public:
  Failure(apse_status status, const std::string& cause, std::optional<HaltSite> halt = {})
      : std::runtime_error{cause}, status_{status}, halt_{halt} {}

  [[nodiscard]] apse_status status() const noexcept { return status_; }
  [[nodiscard]] std::optional<HaltSite> halt() const noexcept { return halt_; }

 private:
  apse_status status_;
  std::optional<HaltSite> halt_;
};

[[noreturn, gnu::cold]] void throw_failure(apse_status status, fmt::string_view format,
                                           fmt::format_args args);

/// Throws a Failure. The C ABI puts the name of the call before the cause.
template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(apse_status status,
                                                 fmt::format_string<Args...> cause, Args... args) {
  throw_failure(status, cause, fmt::make_format_args(args...));
}

/// Call from a handler: the exception in flight, whatever its type.
Failure current_failure();

/// Runs `action`, and puts what it was about before the cause of its failure.
template <class Action>
auto naming_failure(const std::string& subject, Action action) {
  try {
    return action();
  } catch (const Failure& failure) {
    fail(failure.status(), "{}: {}", subject, failure.what());
  }
}

/// For giving things back to a driver that may have faulted, where nothing more can be done.
template <class Action>
void ignore_failure(Action action) noexcept {
  try {
    action();
  } catch (const std::exception&) {  // NOLINT(*-empty-catch)
  }
}

/// Prints one line on stderr.
void warn(const std::string& message);

}  // namespace apse::impl
