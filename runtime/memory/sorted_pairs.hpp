// An ordered set of pairs of words, for sizes at which a std::set would miss the cache at each
// step.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace apse::impl {

/// Short sorted runs under an index. Not thread-safe.
class SortedPairs {
 public:
  using Pair = std::pair<std::uint64_t, std::uint64_t>;

  /// It is not in the set yet.
  void insert(Pair pair);
  /// It is in the set.
  void erase(Pair pair);

  /// The least that is not below `pair`.
  [[nodiscard]] std::optional<Pair> from(Pair pair) const;
  /// The greatest that is below `pair`.
  [[nodiscard]] std::optional<Pair> below(Pair pair) const;
  [[nodiscard]] std::vector<Pair> all() const;

 private:
  [[nodiscard]] std::size_t run_for(Pair pair) const;

  /// None is empty, unless it is the only one.
  std::vector<std::vector<Pair>> runs_{1};
  /// Run i holds what is from `bounds_[i - 1]` and below `bounds_[i]`.
  std::vector<Pair> bounds_;
};

}  // namespace apse::impl
