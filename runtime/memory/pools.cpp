#include "runtime/memory/pools.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "base/failure.hpp"
#include "base/text.hpp"

namespace apse::impl {
namespace {

using gpu::Space;

/// Bounds Apse's own buffers only against a runaway: each task takes a few MiB.
constexpr std::uint64_t kMostScratch = 8 * GiB;

Located checked_part(const Located& whole, const char* role, const std::optional<int>& sublocale,
                     Range range) {
  const int owner = whole.sublocale();
  if (sublocale.value_or(owner) != owner) {
    fail(APSE_ERR_INVALID, "the {}, {:#x}, is said to be on {} but is on {}", role, range.begin,
         sublocale_text(*sublocale), sublocale_text(owner));
  }
  if (!whole.range.contains(range)) {
    fail(APSE_ERR_INVALID,
         "the {}, {} bytes at offset {}, runs past the end of a block of {} on {}", role,
         range.bytes(), range.begin - whole.range.begin, bytes_text(whole.range.bytes()),
         sublocale_text(owner));
  }
  return {range, whole.space, whole.block};
}

}  // namespace

Pools::Pools(gpu::Backend& backend, std::span<const GpuSite> gpus, const Settings& settings,
             Exporter* exporter)
    : exporter_{exporter}, foreign_{backend, users_pinned_} {
  gpu::MemorySource& for_users = exporter != nullptr ? exporter->slabs() : backend;
  struct Terms {
    gpu::MemorySource& source;
    Budget& budget;
    Cache::Fit fit{};
    AddressHull* hull = nullptr;
  };
  const auto terms = [&](gpu::MemorySource& source, Space space, std::uint64_t limit,
                         Cache::Fit fit) {
    const std::size_t granule = Slabs::granule_of(source, space, fit != Cache::Fit::none);
    return Terms{source, budgets_.emplace_back(limit, granule, fit == Cache::Fit::exact), fit};
  };
  const auto user_terms = [&](gpu::MemorySource& source, Space space,
                              std::optional<std::uint64_t> limit, std::uint64_t otherwise) {
    const Cache::Fit fit = limit ? Cache::Fit::exact : Cache::Fit::near;
    return terms(source, space, limit.value_or(otherwise), settings.check ? Cache::Fit::none : fit);
  };
  // By card, with the host as APSE_HOST.
  std::map<int, std::vector<Pool*>> families;
  const auto add = [&](int family, std::string name, Space space, const Terms& with) {
    Pool::Spec spec{std::move(name), space, with.fit, settings.memory_timeout, with.hull};
    return families[family].emplace_back(
        &pools_.emplace_back(pools_.size(), std::move(spec), with.source, with.budget, directory_));
  };

  const std::uint64_t host_bytes = gpu::HostMemory::capacity();
  const Space first_pinned{Space::Kind::pinned, gpus.front().memory_node};
  // Locking all of the machine's memory would bring it down instead of giving an error.
  Terms pinned = user_terms(for_users, first_pinned, settings.pinned_limit, host_bytes / 4 * 3);
  pinned.hull = &users_pinned_;
  const Terms staging = terms(backend, first_pinned, kMostScratch, Cache::Fit::near);
  std::map<int, std::pair<Pool*, Pool*>> by_node;

  for (const GpuSite& site : gpus) {
    const int gpu = static_cast<int>(by_gpu_.size());
    const Space device{Space::Kind::device, gpu};
    const Space near{Space::Kind::pinned, site.memory_node};
    if (!by_node.contains(near.index)) {
      by_node[near.index] = {add(APSE_HOST, "of page-locked memory on the host", near, pinned),
                             add(APSE_HOST, "of page-locked staging memory", near, staging)};
    }
    const Terms own = user_terms(for_users, device, settings.device_limit, site.card.memory_bytes);
    const Terms scratch = terms(backend, device, kMostScratch, Cache::Fit::near);
    by_gpu_.push_back(
        {add(site.card_index, fmt::format("on GPU {}", gpu), device, own),
         add(site.card_index, fmt::format("of scratch on GPU {}", gpu), device, scratch),
         by_node[near.index].first, by_node[near.index].second});
    for (int other = 0; other < std::ssize(gpus); ++other) {
      by_gpu_.back().reaches.push_back(backend.reaches(gpu, other));
    }
  }
  const Space pageable{Space::Kind::pageable, Space::kAnyNode};
  pageable_ = add(APSE_HOST, "of pageable memory on the host", pageable,
                  user_terms(host_memory_, pageable, std::nullopt, host_bytes));

  for (const auto& [family, members] : families) {
    for (Pool* const member : members) member->set_relatives(members);
  }
}

Located Pools::locate(const char* role, const std::optional<int>& sublocale, Address address,
                      std::size_t bytes) const {
  const Range range = checked_range(role, address, bytes);
  Block* const block = block_around(address);
  if (block != nullptr && block->live.load(std::memory_order_acquire)) {
    return checked_part(Located::in(*block), role, sublocale, range);
  }
  if (block != nullptr || directory_.territory.find(address) != nullptr) {
    fail(APSE_ERR_INVALID, "the {}, {:#x}, is in no live block: it was freed, or is past an end",
         role, address);
  }
  if (const std::optional<Located> whole = foreign_.find(sublocale, range)) {
    if (whole->range.contains(range) || (whole->on_device() && address >= whole->range.begin)) {
      return checked_part(*whole, role, sublocale, range);
    }
    foreign_.settle(range);
  }
  if (sublocale.value_or(APSE_HOST) == APSE_HOST) return Located::ordinary(range);
  fail(APSE_ERR_INVALID, "the {}, {:#x}, is in no live block of GPU {}", role, address, *sublocale);
}

Block* Pools::block_around(Address address) const {
  Block* const block = directory_.blocks.find(address);
  // Without pooling, the C heap may keep something else in a block's last unit.
  const Pool* const pool = block != nullptr ? block->pool : nullptr;
  const bool is_beyond = pool != nullptr && !pool->is_pooled() && address >= block->range().end;
  return is_beyond ? nullptr : block;
}

std::optional<Located> Pools::holder_of(Address address) const {
  Block* const block = block_around(address);
  if (block == nullptr) return foreign_.find(std::nullopt, Range::of(address, 1));
  if (!block->live.load(std::memory_order_acquire) || address >= block->range().end) {
    return std::nullopt;
  }
  return Located::in(*block);
}

void Pools::fail_to_find(int sublocale, Address address) const {
  const Block* const block = directory_.blocks.find(address);
  if (block == nullptr && directory_.territory.find(address) == nullptr) {
    fail(APSE_ERR_INVALID, "{:#x} is no block of {}: it is foreign, or was freed already", address,
         sublocale_text(sublocale));
  }
  if (block == nullptr || !block->live) {
    fail(APSE_ERR_INVALID, "{:#x} on {} was freed already, or never allocated", address,
         sublocale_text(sublocale));
  }
  if (block->address() != address) {
    fail(APSE_ERR_INVALID, "{:#x} is not the start of a block, but {} bytes into one of {}",
         address, address - block->address(), bytes_text(block->bytes));
  }
  fail(APSE_ERR_INVALID, "{:#x} is said to be on {} but is on {}", address,
       sublocale_text(sublocale), sublocale_text(block->pool->sublocale()));
}

std::vector<Pool*> Pools::pools_at(int sublocale, Pool* PoolsOfGpu::*on_gpu,
                                   Pool* PoolsOfGpu::*on_host) const {
  if (sublocale != APSE_HOST) return {of(sublocale).*on_gpu};
  std::vector<Pool*> pools;
  for (const PoolsOfGpu& near : by_gpu_) {
    if (std::ranges::find(pools, near.*on_host) == pools.end()) pools.push_back(near.*on_host);
  }
  return pools;
}

apse_pool_stats Pools::stats(int sublocale) const {
  if (exporter_ != nullptr) exporter_->await_revocations();
  apse_pool_stats own{};
  for (Pool* const pool : pools_at(sublocale, &PoolsOfGpu::scratch, &PoolsOfGpu::staging)) {
    pool->add_to(own);
  }
  apse_pool_stats stats{};
  for (Pool* const pool : pools_at(sublocale, &PoolsOfGpu::device, &PoolsOfGpu::pinned)) {
    pool->add_to(stats);
  }
  stats.scratch_bytes = own.held_bytes;
  return stats;
}

void Pools::add_to(apse_counters& counters, int sublocale) const {
  for (Pool* const pool : pools_at(sublocale, &PoolsOfGpu::device, &PoolsOfGpu::pinned)) {
    pool->add_to(counters);
  }
  if (sublocale == APSE_HOST) pageable_->add_to(counters);
}

void Pools::trim(int sublocale, std::uint64_t keep_bytes) const {
  if (exporter_ != nullptr) exporter_->await_revocations();
  for (Pool* const pool : pools_at(sublocale, &PoolsOfGpu::device, &PoolsOfGpu::pinned)) {
    pool->trim(keep_bytes);
    apse_pool_stats kept{};
    pool->add_to(kept);
    keep_bytes -= std::min(keep_bytes, kept.held_bytes);
  }
  for (Pool* const pool : pools_at(sublocale, &PoolsOfGpu::scratch, &PoolsOfGpu::staging)) {
    pool->trim(keep_bytes);
  }
  if (sublocale == APSE_HOST) pageable_->trim(keep_bytes);
}

std::vector<std::string> Pools::leaks() const {
  std::vector<std::string> lines;
  for (int sublocale = APSE_HOST; sublocale < std::ssize(by_gpu_); ++sublocale) {
    apse_pool_stats left = stats(sublocale);
    if (sublocale == APSE_HOST) pageable_->add_to(left);
    if (left.live_blocks == 0) continue;
    lines.push_back(fmt::format("leak on {}: {} in {} block(s) never freed",
                                sublocale_text(sublocale), bytes_text(left.live_bytes),
                                left.live_blocks));
  }
  return lines;
}

}  // namespace apse::impl
