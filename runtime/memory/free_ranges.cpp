#include "runtime/memory/free_ranges.hpp"

namespace apse::impl {

void FreeRanges::add(Range range) {
  if (const std::size_t before = bytes_before(range.begin); before > 0) {
    range.begin -= before;
    erase(Range::of(range.begin, before));
  }
  if (const auto next = by_address_.from({range.end, 0});
      next && next->first == range.end && !walls_.contains(range.end)) {
    range.end = next->second;
    erase({next->first, next->second});
  }
  insert(range);
}

void FreeRanges::remove(Range range) {
  const Range whole = at_or_before(range.begin);
  erase(whole);
  insert({whole.begin, range.begin});
  insert({range.end, whole.end});
}

std::optional<Range> FreeRanges::take(std::size_t bytes, std::size_t alignment) {
  for (auto found = by_size_.from({bytes, 0}); found;
       found = by_size_.from({found->first, found->second + 1})) {
    const auto [size, begin] = *found;
    const Range taken = Range::of(round_up(begin, alignment), bytes);
    if (!Range::of(begin, size).contains(taken)) continue;
    remove(taken);
    return taken;
  }
  return std::nullopt;
}

std::size_t FreeRanges::bytes_before(Address address) const {
  const Range before = at_or_before(address - 1);
  return before.end == address && !walls_.contains(address) ? before.bytes() : 0;
}

void FreeRanges::insert(Range range) {
  if (range.bytes() == 0) return;
  by_address_.insert({range.begin, range.end});
  by_size_.insert({range.bytes(), range.begin});
}

void FreeRanges::erase(Range range) {
  by_address_.erase({range.begin, range.end});
  by_size_.erase({range.bytes(), range.begin});
}

Range FreeRanges::at_or_before(Address address) const {
  const auto found = by_address_.below({address + 1, 0});
  return found ? Range{found->first, found->second} : Range{};
}

}  // namespace apse::impl
