#include "runtime/stream/loop_streak.hpp"

#include <algorithm>
#include <utility>

#include "runtime/stream/deferred_commands.hpp"

namespace apse::impl {
namespace {

/// These go to the driver one by one, so the GPU has work while the next are gathered.
constexpr std::uint64_t kLoopsBeforeSharing = 8;
constexpr std::size_t kMostLoopsInALaunch = 8;

}  // namespace

bool LoopStreak::add(const State& stream) {
  const std::uint64_t previous = std::exchange(submitted_, stream.submitted);
  const std::uint64_t operations = stream.submitted - previous;
  // Any other operation since the previous loop has bypassed the list, or has flushed it.
  const bool follows_at_once = operations <= stream.deferred.size() &&
                               stream.completed < previous &&
                               Clock::now() - returned_at_ < longest_pause_;
  const std::span own = stream.deferred.last(std::min(operations, stream.deferred.size()));
  const bool recurs = follows_at_once &&
                      (length_ < latest_.size() || std::ranges::equal(own, latest_[length_ % 2]));
  if (!recurs) length_ = 0;
  if (length_ < latest_.size()) latest_[length_].assign(own.begin(), own.end());
  ++length_;
  deferred_loops_ = stream.deferred.size() > own.size() ? deferred_loops_ + 1 : 1;
  return length_ > kLoopsBeforeSharing && deferred_loops_ < kMostLoopsInALaunch &&
         stream.deferred.size() + latest_[length_ % 2].size() <= kMostDeferredLaunches;
}

}  // namespace apse::impl
