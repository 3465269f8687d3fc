#include "runtime/memory/caches.hpp"

#include <algorithm>

namespace apse::impl {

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
  const std::lock_guard lock{mutex_};
  const std::uint64_t earned = hits();
  hits_spent_ = std::max(hits_spent_, earned - std::min(earned, kMostSaved * caches_.size()));
  for (std::size_t asked = 0; asked < caches_.size() && hits_spent_ < earned; ++asked) {
    Cache& cache = *caches_[turn_++ % caches_.size()];
    const Cache::Amount idle = cache.totals().idle;
    if (idle.bytes < request.bytes) continue;
    hits_spent_ += kPrice * idle.blocks;
    cache.flush();
    if (Block* const block = heap_.carve(request)) return block;
  }
  return nullptr;
}

void Caches::unsettle() {
  const std::lock_guard lock{mutex_};
  hits_spent_ = hits() + kWarmUp * caches_.size();
}

std::uint64_t Caches::hits() const {
  std::uint64_t sum = 0;
  for (const auto& cache : caches_) sum += cache->hits.get();
  return sum;
}

}  // namespace apse::impl
