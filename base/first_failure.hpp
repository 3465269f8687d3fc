// For steps that must all be taken, whichever of them fail.
#pragma once

#include <exception>

#include "base/failure.hpp"

namespace apse::impl {

class FirstFailure {
 public:
  template <class Step>
  void attempt(Step step) noexcept {
    try {
      step();
    } catch (...) {
      if (!first_) first_ = std::current_exception();
    }
  }

  void rethrow() const {
    if (first_) std::rethrow_exception(first_);
  }

 private:
  std::exception_ptr first_;
};

/// Whoever hears that a wait has failed goes on to free what the work uses. A driver can refuse a
/// wait while the work runs on, but after a fault, which ends the work, it refuses the next too.
template <class Wait>
void wait_even_if_refused(Wait wait) {
  try {
    wait();
  } catch (const Failure&) {
    ignore_failure(wait);
    throw;
  }
}

}  // namespace apse::impl
