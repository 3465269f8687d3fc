#include "runtime/memory/caches.hpp"

#include <algorithm>

namespace apse::impl {
namespace {

std::uint64_t hits_of(const std::vector<Cache*>& caches) {
  std::uint64_t sum = 0;
  for (const Cache* const cache : caches) sum += cache->hits.get();
  return sum;
}

}  // namespace

Cache& Caches::add() {
  const std::lock_guard lock{mutex_};
  return *caches_.emplace_back(std::make_unique<Cache>(heap_, fit_));
}

std::vector<Cache*> Caches::all() {
  const std::lock_guard lock{mutex_};
  std::vector<Cache*> all;
  all.reserve(caches_.size());
  for (const auto& cache : caches_) all.push_back(cache.get());
  return all;
}

void Caches::drain() {
  for (Cache* const cache : all()) {
    cache->reap();
    cache->flush();
  }
}

Block* Caches::reclaim(Request request) {
  const std::vector<Cache*> caches = all();
  const std::uint64_t earned = hits_of(caches);
  raise_to(hits_spent_, earned - std::min(earned, kMostSaved * caches.size()));
  for (std::size_t asked = 0; asked < caches.size() && hits_spent_ < earned; ++asked) {
    Cache& cache = *caches[turn_++ % caches.size()];
    cache.reap();
    const Cache::Amount idle = cache.totals().idle;
    if (idle.bytes < request.bytes) continue;
    hits_spent_ += kPrice * idle.blocks;
    cache.flush();
    if (Block* const block = heap_.carve(request)) return block;
  }
  return nullptr;
}

void Caches::unsettle() {
  const std::vector<Cache*> caches = all();
  raise_to(hits_spent_, hits_of(caches) + kWarmUp * caches.size());
}

}  // namespace apse::impl
