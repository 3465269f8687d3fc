// Failures, as exceptions.
#pragma once

#include <apse/base.h>

#include <stdexcept>
#include <string>

namespace apse {

/// A failed call. The message names the call and the cause.
class error : public std::runtime_error {
 public:
  error(apse_status status, const std::string& message)
      : std::runtime_error{message}, status_{status} {}

  [[nodiscard]] apse_status status() const noexcept { return status_; }

 private:
  apse_status status_;
};

namespace detail {
[[noreturn, gnu::cold, gnu::noinline]] inline void throw_last_error(apse_status status) {
  throw error{status, apse_last_error()};
}
}  // namespace detail

/// Throws this thread's latest failure, unless `status` is APSE_OK. For calls to the C ABI.
inline void check(apse_status status) {
  if (status != APSE_OK) detail::throw_last_error(status);
}

}  // namespace apse
