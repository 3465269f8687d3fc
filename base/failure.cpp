#include "base/failure.hpp"

#include <cstdio>
#include <new>
#include <system_error>

namespace apse::impl {

void throw_failure(apse_status status, fmt::string_view format, fmt::format_args args) {
  throw Failure{status, fmt::vformat(format, args)};
}

Failure current_failure() {
  try {
    throw;
  } catch (const Failure& failure) {
    return failure;
  } catch (const std::bad_alloc&) {
    return {APSE_ERR_NO_MEMORY, "the process is out of memory"};
  } catch (const std::system_error& refusal) {
    return {APSE_ERR_BACKEND, refusal.what()};
  } catch (const std::exception& thrown) {
    return {APSE_ERR_USER, fmt::format("an exception escaped: {}", thrown.what())};
  } catch (...) {
    return {APSE_ERR_USER, "an exception of unknown type escaped"};
  }
}

void warn(const std::string& message) {
  static_cast<void>(std::fputs(("apse: " + message + "\n").c_str(), stderr));
}

}  // namespace apse::impl
