#pragma once

#include <utility>

namespace apse::impl {

/// Runs an action when the scope ends, unless dismissed first.
template <class Action>
class ScopeExit {
 public:
  explicit ScopeExit(Action action) : action_{std::move(action)} {}
  ScopeExit(const ScopeExit&) = delete;
  ScopeExit& operator=(const ScopeExit&) = delete;
  ~ScopeExit() {  // NOLINT(bugprone-exception-escape): actions can only run out of memory
    if (armed_) action_();
  }

  void dismiss() noexcept { armed_ = false; }

 private:
  Action action_;
  bool armed_ = true;
};

}  // namespace apse::impl
