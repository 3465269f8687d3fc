#include "runtime/task/verdict.hpp"

#include <algorithm>
#include <utility>

namespace apse::impl {
namespace {

constinit std::atomic<std::uint64_t> verdicts_made{0};

}  // namespace

Verdict::Verdict() : serial_{verdicts_made.fetch_add(1, std::memory_order_relaxed)} {}

void Verdict::await(std::span<const Stamp> work, Look look) {
  work_.assign(work.begin(), work.end());
  const std::lock_guard lock{mutex_};
  look_ = std::move(look);
}

void Verdict::fail(LastError error) {
  const std::lock_guard lock{mutex_};
  if (!failure_) failure_ = std::move(error);
  has_failed_ = true;
}

void Verdict::take_a_look() {
  if (look_ && !failure_) failure_ = look_();
  has_failed_ = failure_.has_value();
}

std::optional<LastError> Verdict::failure() {
  const std::lock_guard lock{mutex_};
  take_a_look();
  return failure_;
}

bool Verdict::is_open() {
  if (!is_closed_ && std::ranges::all_of(work_, &Stamp::known_passed)) close();
  return !is_closed_;
}

void Verdict::close() {
  const std::lock_guard lock{mutex_};
  take_a_look();
  look_ = nullptr;
  is_closed_ = true;
}

std::optional<LastError> first_failure(const VerdictList& verdicts) {
  for (const auto& verdict : verdicts) {
    if (std::optional<LastError> failure = verdict->failure()) return failure;
  }
  return std::nullopt;
}

}  // namespace apse::impl
