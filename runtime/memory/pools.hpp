// All memory of the process.
#pragma once

#include <apse/memory.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "gpu/backend.hpp"
#include "gpu/host_memory.hpp"
#include "runtime/config/settings.hpp"
#include "runtime/memory/exporter.hpp"
#include "runtime/memory/foreign_ranges.hpp"
#include "runtime/memory/located.hpp"
#include "runtime/memory/pool.hpp"
#include "runtime/topology/gpu_site.hpp"

namespace apse::impl {

/// Thread-safe. Sublocales have been checked by the caller.
class Pools {
 public:
  /// `exporter` is null unless other processes may map this one's memory, and outlives the pools.
  Pools(gpu::Backend& backend, std::span<const GpuSite> gpus, const Settings& settings,
        Exporter* exporter);

  [[nodiscard]] std::size_t count() const { return pools_.size(); }
  [[nodiscard]] Pool& device(int gpu) const { return *of(gpu).device; }
  [[nodiscard]] Pool& pinned_near(int gpu) const { return *of(gpu).pinned; }
  [[nodiscard]] Pool& pageable() const { return *pageable_; }
  /// For Apse's own buffers. These are outside the limits, so that a full pool cannot stop a copy.
  [[nodiscard]] Pool& scratch(int gpu) const { return *of(gpu).scratch; }
  [[nodiscard]] Pool& staging_near(int gpu) const { return *of(gpu).staging; }
  [[nodiscard]] ForeignRanges& foreign() const { return foreign_; }

  /// Whether each of two GPUs can touch the other's memory.
  [[nodiscard]] bool are_peers(int a, int b) const {
    return of(a).reaches[static_cast<std::size_t>(b)] && of(b).reaches[static_cast<std::size_t>(a)];
  }

  /// The live block that starts at `address`. Throws APSE_ERR_INVALID if `sublocale` has none.
  [[nodiscard]] Block& block_at(int sublocale, Address address) const {
    Block* const block = directory_.blocks.find(address);
    if (block == nullptr || block->address() != address || block->pool->sublocale() != sublocale ||
        !block->live.load(std::memory_order_acquire)) {
      fail_to_find(sublocale, address);
    }
    return *block;
  }

  /// Checks a range of one or more bytes, at `sublocale` or else anywhere in the process.
  /// Throws APSE_ERR_INVALID, calling the range `role`.
  [[nodiscard]] Located locate(const char* role, const std::optional<int>& sublocale,
                               Address address, std::size_t bytes) const;

  /// All of the live block or foreign range that holds `address`, if any does.
  [[nodiscard]] std::optional<Located> holder_of(Address address) const;

  /// Calls `visit(Located)` with the holder of each word of `bytes` that points into one.
  template <class Visit>
  void for_each_pointee(Range bytes, Visit visit) const {
    // Most numbers are too small or too large to be addresses.
    for_each_pointee(bytes, {MiB, kAddressLimit}, visit);
  }
  /// Likewise for page-locked memory, except Apse's own buffers.
  template <class Visit>
  void for_each_pinned_pointee(Range bytes, Visit visit) const {
    for_each_pointee(bytes, users_pinned_.get(), [&](const Located& holder) {
      if (holder.is_pinned() &&
          std::ranges::count(by_gpu_, holder.block->pool, &PoolsOfGpu::staging) == 0)
        visit(holder);
    });
  }

  [[nodiscard]] apse_pool_stats stats(int sublocale) const;
  void add_to(apse_counters& counters, int sublocale) const;
  void trim(int sublocale, std::uint64_t keep_bytes) const;
  /// One line for each place that has live blocks.
  [[nodiscard]] std::vector<std::string> leaks() const;

 private:
  struct PoolsOfGpu {
    Pool* device;
    Pool* scratch;
    Pool* pinned;
    Pool* staging;
    std::vector<bool> reaches{};  ///< By GPU.
  };

  template <class Visit>
  void for_each_pointee(Range bytes, Range wanted, Visit visit) const {
    if (wanted.bytes() == 0) return;
    for (std::size_t k = 0; k < bytes.bytes() / sizeof(Address); ++k) {
      Address word = 0;
      std::memcpy(&word, pointer_to(bytes.begin + k * sizeof word), sizeof word);
      if (word - wanted.begin >= wanted.bytes()) [[likely]]
        continue;
      if (const std::optional<Located> holder = holder_of(word)) visit(*holder);
    }
  }
  [[nodiscard]] const PoolsOfGpu& of(int gpu) const {
    return by_gpu_[static_cast<std::size_t>(gpu)];
  }
  /// A GPU's `on_gpu` pool, or all the different `on_host` pools.
  [[nodiscard]] std::vector<Pool*> pools_at(int sublocale, Pool* PoolsOfGpu::*on_gpu,
                                            Pool* PoolsOfGpu::*on_host) const;
  /// Live or not.
  [[nodiscard]] Block* block_around(Address address) const;
  [[noreturn]] void fail_to_find(int sublocale, Address address) const;

  Exporter* const exporter_;
  gpu::HostMemory host_memory_;
  Directory directory_;
  AddressHull users_pinned_;  ///< Spares a launch the search for most of its arguments.
  std::deque<Budget> budgets_;
  std::deque<Pool> pools_;
  std::vector<PoolsOfGpu> by_gpu_;
  Pool* pageable_ = nullptr;
  mutable ForeignRanges foreign_;
};

}  // namespace apse::impl
