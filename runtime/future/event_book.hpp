// Events that carry more than a stamp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "runtime/task/verdict.hpp"

namespace apse::impl {

/// What an event stands for.
struct Milestone {
  std::optional<Stamp> stamp;  ///< None if its work is over.
  VerdictList verdicts{};
};

/// An event is plain data that nobody gives back. So one with verdicts is a ticket for an entry
/// here, which goes once it has succeeded; those that failed stay. Thread-safe.
class EventBook {
 public:
  /// Returns the ticket.
  std::uint64_t enter(Milestone milestone);
  /// Empty if no such ticket was given out.
  [[nodiscard]] std::optional<Milestone> find(std::uint64_t ticket);

 private:
  static constexpr std::size_t kFewEntries = 64;

  std::mutex mutex_;
  std::unordered_map<std::uint64_t, Milestone> entries_;
  std::uint64_t next_ticket_ = 0;
  std::size_t sweep_at_ = kFewEntries;
};

}  // namespace apse::impl
