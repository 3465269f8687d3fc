// Failures, as exceptions.
#pragma once

#include <apse/base.h>

#include <exception>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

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

/// What the tasks of a `coforall` threw, in the order of their items. Nested lists are flattened.
class task_errors : public error {
 public:
  task_errors(apse_status status, const std::string& message, std::vector<std::exception_ptr> all)
      : error{status, message},
        errors_{std::make_shared<const std::vector<std::exception_ptr>>(std::move(all))} {}

  [[nodiscard]] const std::vector<std::exception_ptr>& errors() const noexcept { return *errors_; }

 private:
  // Shared, because copying an exception must not throw.
  std::shared_ptr<const std::vector<std::exception_ptr>> errors_;
};

namespace detail {

/// For an exception that has to cross the C ABI, which knows only statuses and messages.
inline error as_error(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const error& failure) {
    return {failure.status() == APSE_OK ? APSE_ERR_USER : failure.status(), failure.what()};
  } catch (const std::exception& failure) {
    return {APSE_ERR_USER, failure.what()};
  } catch (...) {
    return {APSE_ERR_USER, "an exception of unknown type"};
  }
}

[[noreturn, gnu::cold, gnu::noinline]] inline void throw_last_error(apse_status status) {
  throw error{status, apse_last_error()};
}
}  // namespace detail

/// Throws this thread's latest failure, unless `status` is APSE_OK. For calls to the C ABI.
inline void check(apse_status status) {
  if (status != APSE_OK) detail::throw_last_error(status);
}

}  // namespace apse
