// Memory that serves as blocks without being a pool's: registered ranges and images' variables.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <utility>

#include "gpu/backend.hpp"
#include "runtime/memory/address_map.hpp"
#include "runtime/memory/located.hpp"
#include "runtime/stream/timeline.hpp"

namespace apse::impl {

/// Thread-safe. Two ranges are disjoint, or else one variable as several GPUs see it.
class ForeignRanges {
 public:
  /// `pinned` is given the ranges that are page-locked.
  ForeignRanges(gpu::Backend& backend, AddressHull& pinned) : backend_{backend}, pinned_{pinned} {}
  ~ForeignRanges();

  /// All of the first one that overlaps `range`, as `sublocale` sees it if it does.
  [[nodiscard]] std::optional<Located> find(std::optional<int> sublocale, Range range) const {
    return is_empty_.load(std::memory_order_acquire) ? std::nullopt : search(sublocale, range);
  }

  /// Waits for the copies that use any part of `range`, so that it can pass for ordinary memory.
  void settle(Range range) const;

  /// These throw APSE_ERR_INVALID. Removing waits for the copies that use the range, and for the
  /// kernels of `timeline`.
  void add_users(int sublocale, Range range);
  void remove_users(int sublocale, Address begin, Timeline& timeline);

  /// Adding it again does nothing. Removing waits for nothing.
  void add_variable(int gpu, Range range);
  void remove_variable(int gpu, Range range);

 private:
  struct Entry {
    Block block;
    gpu::Space space;
    bool is_users = false;
    bool is_registered = false;  ///< By the driver.
  };
  /// The end of the range, and the sublocale.
  using Key = std::pair<Address, int>;

  using Entries = std::map<Key, Entry>;
  class Spares;

  std::optional<Located> search(std::optional<int> sublocale, Range range) const;
  Entry& add(int sublocale, Range range, gpu::Space space);
  void remove(Key key);

  gpu::Backend& backend_;
  AddressHull& pinned_;
  std::atomic<bool> is_empty_{true};
  std::mutex registering_;  ///< Held across the driver's calls, unlike the next.
  mutable std::shared_mutex mutex_;
  mutable Entries entries_;
};

}  // namespace apse::impl
