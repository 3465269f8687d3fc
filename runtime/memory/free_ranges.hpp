// A set of addresses, kept as maximal ranges.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "base/units.hpp"
#include "runtime/memory/sorted_pairs.hpp"

namespace apse::impl {

/// Not thread-safe.
class FreeRanges {
 public:
  /// Joins `range` with its neighbours, except across a wall.
  void add(Range range);
  /// `range` must lie within one range of the set.
  void remove(Range range);

  /// Removes the start of the smallest range that has aligned room, and the lowest of those.
  std::optional<Range> take(std::size_t bytes, std::size_t alignment);

  /// How many bytes would join a range that began at `address`.
  [[nodiscard]] std::size_t bytes_before(Address address) const;

  /// Separate allocations may happen to touch, but no block may span them.
  void add_wall(Address address) { walls_.insert(address); }
  void remove_wall(Address address) { walls_.erase(address); }

  /// As (begin, end), by rising address.
  [[nodiscard]] std::vector<SortedPairs::Pair> all() const { return by_address_.all(); }

 private:
  void insert(Range range);
  void erase(Range range);
  [[nodiscard]] Range at_or_before(Address address) const;

  SortedPairs by_address_;  ///< (begin, end)
  SortedPairs by_size_;     ///< (bytes, begin)
  std::set<Address> walls_;
};

}  // namespace apse::impl
