#include "runtime/trace/performance_hints.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "base/text.hpp"
#include "base/units.hpp"

namespace apse::impl {
namespace {

constexpr std::uint64_t kTinyCopyBytes = 256;
constexpr std::uint64_t kLargeCopyBytes = MiB;
/// A task's first calls from a line may fill the pool.
constexpr std::uint64_t kWarmUpCalls = 16;
constexpr std::size_t kMostLinesShown = 5;

struct Rule {
  std::uint64_t least_times;
  std::uint64_t least_bytes;
  const char* advice;
};

/// By PerformanceHints::Mistake.
constexpr std::array<Rule, 6> kRules{{
    {1000, 0,
     "{times} tiny gets, puts or copies moved only {bytes}. Each pays a whole latency: move the "
     "range in one call."},
    {1, 64 * MiB,
     "large copies of pageable memory moved {bytes}, which the CPU had to stage. Allocate the "
     "host's side from Apse, or register it."},
    {100, 0,
     "the task waited {times} times after a single launch, so the GPU idled between kernels. Queue "
     "more work before waiting."},
    {4, 0,
     "the pool had no room {times} times after warming up. Look for blocks that are never freed, "
     "or reserve the pool first."},
    {1, MiB,
     "kernels waited for {bytes} from other places, a word at a time. If the indices are known "
     "beforehand, gather() or an assignment moves them in bulk."},
    {1, 4 * MiB,
     "kernels wrote or updated {bytes} at other places, a word at a time. If the indices are known "
     "beforehand, scatter() or an assignment moves them in bulk."},
}};

}  // namespace

void PerformanceHints::note_call(const SourceLine* line) {
  const std::lock_guard lock{mutex_};
  ++by_line_[line].calls;
}

void PerformanceHints::note_copy(const SourceLine* line, apse_route route, std::uint64_t bytes) {
  const std::lock_guard lock{mutex_};
  // What a kernel has only just made could not have come with an earlier copy.
  const bool is_download = route == APSE_ROUTE_DOWNLOAD || route == APSE_ROUTE_STAGED_DOWNLOAD;
  const bool is_a_result = is_download && std::exchange(has_launched_since_download_, false);
  if (bytes <= kTinyCopyBytes && route != APSE_ROUTE_WITHIN_HOST && !is_a_result)
    note(line, kTinyCopy, bytes);
  const bool is_staged = route == APSE_ROUTE_STAGED_UPLOAD || route == APSE_ROUTE_STAGED_DOWNLOAD;
  if (bytes >= kLargeCopyBytes && is_staged) note(line, kPageableCopy, bytes);
}

void PerformanceHints::note_launch_on_gpu() {
  const std::lock_guard lock{mutex_};
  ++launches_since_wait_;
  has_launched_since_download_ = true;
}

void PerformanceHints::note_wait_for_gpu(const SourceLine* line) {
  const std::lock_guard lock{mutex_};
  if (launches_since_wait_ == 0) return;
  const bool is_in_lockstep = std::exchange(launches_since_wait_, 0) == 1;
  if (std::exchange(was_in_lockstep_, is_in_lockstep) && is_in_lockstep) note(line, kLockstep, 0);
}

void PerformanceHints::note_pool_miss(const SourceLine* line, std::uint64_t bytes) {
  const std::lock_guard lock{mutex_};
  if (by_line_[line].calls > kWarmUpCalls) note(line, kLateGrowth, bytes);
}

void PerformanceHints::note_requests(const SourceLine* line, std::uint64_t waited,
                                     std::uint64_t posted) {
  const std::lock_guard lock{mutex_};
  note(line, kReplies, waited);
  note(line, kPosts, posted);
}

void PerformanceHints::note(const SourceLine* line, Mistake mistake, std::uint64_t bytes) {
  OfLine& own = by_line_[line];
  ++own.times[mistake];
  own.bytes[mistake] += bytes;
}

void PerformanceHints::add(const PerformanceHints& other) {
  const std::scoped_lock lock{mutex_, other.mutex_};
  for (const auto& [line, theirs] : other.by_line_) {
    OfLine& own = by_line_[line];
    for (std::size_t mistake = 0; mistake < kMistakes; ++mistake) {
      own.times[mistake] += theirs.times[mistake];
      own.bytes[mistake] += theirs.bytes[mistake];
    }
  }
}

std::vector<std::string> PerformanceHints::advice() const {
  static_assert(kRules.size() == kMistakes);
  const std::lock_guard lock{mutex_};
  std::vector<std::string> all;
  for (std::size_t mistake = 0; mistake < kMistakes; ++mistake) {
    const Rule& rule = kRules[mistake];
    std::vector<std::pair<std::uint64_t, std::string>> by_weight;
    for (const auto& [line, own] : by_line_) {
      const std::uint64_t times = own.times[mistake];
      const std::uint64_t bytes = own.bytes[mistake];
      if (times < rule.least_times || bytes < rule.least_bytes) continue;
      by_weight.emplace_back(rule.least_bytes > 0 ? bytes : times,
                             (line != nullptr ? line->text : "at an unknown line") + ": " +
                                 fmt::format(fmt::runtime(rule.advice), fmt::arg("times", times),
                                             fmt::arg("bytes", bytes_text(bytes))));
    }
    std::ranges::sort(by_weight, std::greater{});
    by_weight.resize(std::min(by_weight.size(), kMostLinesShown));
    for (auto& [weight, text] : by_weight) all.push_back(std::move(text));
  }
  return all;
}

}  // namespace apse::impl
