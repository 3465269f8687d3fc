#include "runtime/memory/foreign_ranges.hpp"

#include <memory>

#include "base/failure.hpp"
#include "base/first_failure.hpp"
#include "base/text.hpp"

namespace apse::impl {

/// A view of the user's memory may read its activity word after the range has been removed, and
/// after Apse has ended. So entries are reused, and never freed.
class ForeignRanges::Spares {
 public:
  static Spares& of_process() {
    static Spares& spares = *new Spares;
    return spares;
  }

  void keep(Entries::node_type node) {
    std::destroy_at(&node.mapped());
    std::construct_at(&node.mapped());
    const std::lock_guard lock{mutex_};
    nodes_.insert(std::move(node));
  }
  /// Does nothing if there is none.
  void move_one(Entries& to, Key key) {
    const std::lock_guard lock{mutex_};
    if (nodes_.empty()) return;
    Entries::node_type node = nodes_.extract(nodes_.begin());
    node.key() = key;
    to.insert(std::move(node));
  }

 private:
  std::mutex mutex_;
  std::multimap<Key, Entry> nodes_;
};

ForeignRanges::~ForeignRanges() {
  while (!entries_.empty()) {
    const Entry& entry = entries_.begin()->second;
    if (entry.is_registered)
      ignore_failure([&] { backend_.unregister(entry.space, entry.block.extent); });
    Spares::of_process().keep(entries_.extract(entries_.begin()));
  }
}

std::optional<Located> ForeignRanges::search(std::optional<int> sublocale, Range range) const {
  const std::shared_lock lock{mutex_};
  auto found = entries_.lower_bound({range.begin + 1, APSE_HOST});
  if (found == entries_.end() || !found->second.block.extent.overlaps(range)) return std::nullopt;
  if (const Key same{found->first.first, sublocale.value_or(APSE_HOST)}; entries_.contains(same)) {
    found = entries_.find(same);
  }
  return Located{found->second.block.extent, found->second.space, &found->second.block};
}

void ForeignRanges::settle(Range range) const {
  StampSet users;
  for (Range rest = range; rest.begin < rest.end;) {
    const std::optional<Located> next = search(std::nullopt, rest);
    if (!next) break;
    next->block->uses.collect(range, Access::any, users);
    rest.begin = next->range.end;
  }
  for (const Stamp stamp : users.all()) stamp.wait();
}

ForeignRanges::Entry& ForeignRanges::add(int sublocale, Range range, gpu::Space space) {
  const Key key{range.end, sublocale};
  const bool is_new = !entries_.contains(key);
  if (is_new) Spares::of_process().move_one(entries_, key);
  Entry& entry = entries_[key];
  if (is_new) {
    entry.block.extent = range;
    entry.block.bytes = range.bytes();
    entry.space = space;
  }
  is_empty_.store(false, std::memory_order_release);
  return entry;
}

void ForeignRanges::remove(Key key) {
  const std::lock_guard lock{mutex_};
  if (Entries::node_type node = entries_.extract(key)) Spares::of_process().keep(std::move(node));
  is_empty_.store(entries_.empty(), std::memory_order_release);
}

void ForeignRanges::add_users(int sublocale, Range range) {
  using Kind = gpu::Space::Kind;
  const std::lock_guard registering{registering_};
  if (const std::optional<Located> other = find(sublocale, range)) {
    fail(APSE_ERR_INVALID, "the range overlaps one of {} at {:#x} that is registered already",
         bytes_text(other->range.bytes()), other->range.begin);
  }
  gpu::Space space = sublocale == APSE_HOST ? gpu::Space{Kind::pinned, gpu::Space::kAnyNode}
                                            : gpu::Space{Kind::device, sublocale};
  const gpu::Registration registration = backend_.register_range(space, range);
  if (registration == gpu::Registration::unreachable) space.kind = Kind::pageable;
  if (space.kind == Kind::pinned) pinned_.add(range);
  const std::lock_guard lock{mutex_};
  Entry& entry = add(sublocale, range, space);
  entry.is_users = true;
  entry.is_registered = registration == gpu::Registration::registered;
}

void ForeignRanges::remove_users(int sublocale, Address begin, Timeline& timeline) {
  const auto users_entry = [&]() -> Entry& {
    const std::shared_lock lock{mutex_};
    const auto found = entries_.lower_bound({begin + 1, APSE_HOST});
    if (found == entries_.end() || found->second.block.address() != begin ||
        found->first.second != sublocale || !found->second.is_users) {
      fail(APSE_ERR_INVALID, "{:#x} is not the start of a range that is registered on {}", begin,
           sublocale_text(sublocale));
    }
    return found->second;
  };
  StampSet users;
  users.add(timeline.kernels.since(Tick{}));
  Block& block = users_entry().block;
  block.uses.collect(block.extent, Access::any, users);
  // Its owner is about to free it, so it must not stay registered because the driver has failed.
  FirstFailure failure;
  for (const Stamp stamp : users.all()) {
    stamp.is_only_recorded() ? timeline.wait(stamp)
                             : failure.attempt([&] { timeline.wait(stamp); });
  }

  const std::lock_guard registering{registering_};
  const Entry& entry = users_entry();
  if (entry.is_registered)
    failure.attempt([&] { backend_.unregister(entry.space, entry.block.extent); });
  remove({entry.block.extent.end, sublocale});
  failure.rethrow();
}

void ForeignRanges::add_variable(int gpu, Range range) {
  const std::lock_guard lock{mutex_};
  add(gpu, range, {gpu::Space::Kind::device, gpu});
}

void ForeignRanges::remove_variable(int gpu, Range range) { remove({range.end, gpu}); }

}  // namespace apse::impl
