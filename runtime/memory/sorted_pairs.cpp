#include "runtime/memory/sorted_pairs.hpp"

#include <algorithm>
#include <iterator>

namespace apse::impl {
namespace {

using Pair = SortedPairs::Pair;

constexpr std::ptrdiff_t kLongestRun = 64;

/// Unlike a binary search, a scan has all the run's cache lines fetched at once.
template <class Run>
auto position_in(Run& run, Pair pair) {
  return std::ranges::find_if(run, [&](const Pair& held) { return held >= pair; });
}

}  // namespace

std::size_t SortedPairs::run_for(Pair pair) const {
  return static_cast<std::size_t>(std::ranges::upper_bound(bounds_, pair) - bounds_.begin());
}

void SortedPairs::insert(Pair pair) {
  const auto index = static_cast<std::ptrdiff_t>(run_for(pair));
  std::vector<Pair>& run = runs_.begin()[index];
  run.insert(position_in(run, pair), pair);
  if (std::ssize(run) < kLongestRun) return;

  std::vector<Pair> upper;
  upper.reserve(kLongestRun);
  upper.assign(run.begin() + kLongestRun / 2, run.end());
  run.resize(kLongestRun / 2);
  bounds_.insert(bounds_.begin() + index, upper.front());
  runs_.insert(runs_.begin() + index + 1, std::move(upper));
}

void SortedPairs::erase(Pair pair) {
  const auto index = static_cast<std::ptrdiff_t>(run_for(pair));
  std::vector<Pair>& run = runs_.begin()[index];
  run.erase(position_in(run, pair));
  if (!run.empty() || bounds_.empty()) return;
  runs_.erase(runs_.begin() + index);
  bounds_.erase(bounds_.begin() + std::max<std::ptrdiff_t>(index - 1, 0));
}

std::optional<Pair> SortedPairs::from(Pair pair) const {
  const std::size_t index = run_for(pair);
  if (const auto found = position_in(runs_[index], pair); found != runs_[index].end())
    return *found;
  if (index + 1 < runs_.size()) return runs_[index + 1].front();
  return std::nullopt;
}

std::optional<Pair> SortedPairs::below(Pair pair) const {
  const std::size_t index = run_for(pair);
  if (const auto found = position_in(runs_[index], pair); found != runs_[index].begin()) {
    return *std::prev(found);
  }
  if (index > 0) return runs_[index - 1].back();
  return std::nullopt;
}

std::vector<Pair> SortedPairs::all() const {
  std::vector<Pair> pairs;
  for (const std::vector<Pair>& run : runs_) pairs.insert(pairs.end(), run.begin(), run.end());
  return pairs;
}

}  // namespace apse::impl
