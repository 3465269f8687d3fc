#include "runtime/abi/guard.hpp"

#include <optional>

#include "runtime/diag/last_error.hpp"

namespace apse::impl {
namespace {

std::optional<HaltSite> current_halt() {
  try {
    throw;
  } catch (const Halt& halt) {
    return halt.site();
  } catch (...) {
    return std::nullopt;
  }
}

}  // namespace

apse_status report_current_exception(const char* call) noexcept {
  try {
    const Failure failure = current_failure();
    last_error() = {
        failure.status(), fmt::format("{}: {}", call, failure.what()), {}, current_halt()};
    return failure.status();
  } catch (...) {
    return APSE_ERR_NO_MEMORY;  // Not even for the message.
  }
}

}  // namespace apse::impl
