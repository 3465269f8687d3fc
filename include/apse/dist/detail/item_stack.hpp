// One worker's items: it uses the new end, and thieves the old.
#pragma once

#include <algorithm>
#include <cstddef>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

namespace apse::dist::detail {

/// Adds to `hand` what one of `hands` gets when `items` are dealt out in turn. Many go in runs, so
/// that each hand reads only its own cache lines, and a warp gets neighbours.
template <class T>
void deal(std::span<const T> items, std::size_t hands, std::size_t index, std::vector<T>& hand) {
  const std::size_t run = std::clamp<std::size_t>(items.size() / hands / 256, 1, 64);
  hand.reserve(hand.size() + items.size() / hands + run);
  for (std::size_t first = index * run; first < items.size(); first += hands * run) {
    const std::span<const T> turn = items.subspan(first, std::min(run, items.size() - first));
    hand.insert(hand.end(), turn.begin(), turn.end());
  }
}

/// Thread-safe. The two that add return the new size.
template <class T>
class item_stack {
 public:
  std::size_t push(std::span<const T> items) {
    const std::lock_guard lock{mutex_};
    items_.insert(items_.end(), items.begin(), items.end());
    return items_.size();
  }

  /// For a stack that is empty. It keeps the larger of the two allocations.
  std::size_t refill(std::vector<T> items) {
    const std::lock_guard lock{mutex_};
    if (items.size() <= items_.capacity()) {
      items_.assign(items.begin(), items.end());
    } else {
      items_ = std::move(items);
    }
    return items_.size();
  }

  /// Removes the newest `how_many(size)` items, after showing them to `use`. False if it is empty.
  template <class HowMany, class Use>
  bool take_newest(HowMany how_many, Use use) {
    const std::lock_guard lock{mutex_};
    if (items_.empty()) return false;
    const std::size_t count = how_many(items_.size());
    use(std::span<const T>{items_}.last(count));
    items_.erase(items_.end() - static_cast<std::ptrdiff_t>(count), items_.end());
    return true;
  }

  /// Nothing, if the half would be less than `least`.
  std::vector<T> take_older_half(std::size_t least) {
    const std::lock_guard lock{mutex_};
    if (items_.size() / 2 < least) return {};
    const auto middle = items_.begin() + static_cast<std::ptrdiff_t>(items_.size() / 2);
    std::vector<T> half(items_.begin(), middle);
    items_.erase(items_.begin(), middle);
    return half;
  }

 private:
  std::mutex mutex_;
  std::vector<T> items_;
};

}  // namespace apse::dist::detail
