#include "runtime/future/event_book.hpp"

#include <algorithm>
#include <utility>

namespace apse::impl {

std::uint64_t EventBook::enter(Milestone milestone) {
  const std::lock_guard lock{mutex_};
  if (entries_.size() >= sweep_at_) {
    std::erase_if(entries_, [](const auto& entry) {
      const auto& [stamp, verdicts] = entry.second;
      return (!stamp || stamp->known_passed()) &&
             std::ranges::all_of(verdicts, &Verdict::is_success);
    });
    sweep_at_ = std::max(kFewEntries, 2 * entries_.size());
  }
  entries_.emplace(next_ticket_, std::move(milestone));
  return next_ticket_++;
}

std::optional<Milestone> EventBook::find(std::uint64_t ticket) {
  const std::lock_guard lock{mutex_};
  if (ticket >= next_ticket_) return std::nullopt;
  const auto entry = entries_.find(ticket);
  return entry != entries_.end() ? entry->second : Milestone{};
}

}  // namespace apse::impl
