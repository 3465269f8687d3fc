// Work that may turn out to have failed while its stream runs on.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "runtime/diag/last_error.hpp"
#include "runtime/task/stream.hpp"

namespace apse::impl {

/// What becomes of a kernel that can halt, or of an operation in the background. The task that
/// queued the work shares it with every event and task that follows the work. Thread-safe.
class Verdict {
 public:
  /// Reads a failure from where the work leaves it.
  using Look = std::function<std::optional<LastError>()>;

  Verdict();

  /// Comes before it is shared with a reader. It is open until `work` has passed.
  void await(std::span<const Stamp> work, Look look = {});
  void fail(LastError error);

  /// So far. Asks no driver.
  [[nodiscard]] std::optional<LastError> failure();
  /// Once this says no, the Look is never called again. Asks no driver.
  [[nodiscard]] bool is_open();
  [[nodiscard]] bool is_success() { return !is_open() && !has_failed_; }
  /// Takes a last look now.
  void close();

  /// Relieves the task that queued the work of hearing about it.
  void hand_over() { is_handed_over_ = true; }
  [[nodiscard]] bool is_handed_over() const { return is_handed_over_; }

  /// Rises with the time at which it was made.
  [[nodiscard]] std::uint64_t serial() const { return serial_; }

 private:
  void take_a_look();

  const std::uint64_t serial_;
  std::atomic<bool> is_closed_{false};
  std::atomic<bool> has_failed_{false};
  std::atomic<bool> is_handed_over_{false};
  std::vector<Stamp> work_;
  std::mutex mutex_;
  Look look_;
  std::optional<LastError> failure_;
};

/// Oldest first, and none twice.
using VerdictList = std::vector<std::shared_ptr<Verdict>>;

/// The oldest: later ones are most likely its consequences.
std::optional<LastError> first_failure(const VerdictList& verdicts);

}  // namespace apse::impl
