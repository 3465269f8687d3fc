#include "benchmarks/alloc/trace.hpp"

#include <apse/error.hpp>
#include <apse/pool.hpp>

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>
#include <random>
#include <vector>

#include "harness/measure.hpp"

namespace bench::alloc {
namespace {

/// From 256 bytes to 4 MiB, with each doubling as likely as the next. The standard's distributions
/// would give another trace under another library.
std::size_t random_size(std::mt19937_64& random) {
  const std::size_t least = std::size_t{256} << (random() % 14);
  return least + random() % least;
}

/// Allocates and frees, and keeps its own account of what is live.
class Ledger {
 public:
  apse_ptr allocate(apse::place where, std::size_t bytes) {
    apse_ptr block{};
    apse::check(apse_alloc(where, bytes, &block));
    const auto after = ends_by_start_.lower_bound(block.addr + bytes);
    expect(after == ends_by_start_.begin() || std::prev(after)->second <= block.addr,
           "live blocks do not overlap");
    ends_by_start_.emplace(block.addr, block.addr + bytes);
    live_bytes_ += bytes;
    peak_live_bytes_ = std::max(peak_live_bytes_, live_bytes_);
    return block;
  }

  void free(apse_ptr block) {
    apse::check(apse_free(block));
    live_bytes_ -= ends_by_start_.extract(block.addr).mapped() - block.addr;
  }

  [[nodiscard]] std::uint64_t peak_live_bytes() const { return peak_live_bytes_; }

 private:
  std::map<std::uint64_t, std::uint64_t> ends_by_start_;
  std::uint64_t live_bytes_ = 0;
  std::uint64_t peak_live_bytes_ = 0;
};

}  // namespace

double held_over_live(apse::place where, std::size_t live_blocks) {
  constexpr std::size_t kTurnovers = 20;
  std::mt19937_64 random{1};  // NOLINT(cert-msc*): the same trace in every run
  Ledger ledger;
  std::vector<apse_ptr> blocks(live_blocks);
  for (apse_ptr& block : blocks) block = ledger.allocate(where, random_size(random));
  for (std::size_t step = 0; step < kTurnovers * live_blocks; ++step) {
    apse_ptr& block = blocks[random() % live_blocks];
    ledger.free(block);
    block = ledger.allocate(where, random_size(random));
  }
  for (const apse_ptr block : blocks) ledger.free(block);

  const apse_pool_stats stats = apse::pool_stats(where);
  expect(stats.live_blocks == 0, "the pool has no live block at the end");
  expect(stats.peak_held_bytes >= ledger.peak_live_bytes(), "the pool held all that was live");
  return static_cast<double>(stats.peak_held_bytes) / static_cast<double>(ledger.peak_live_bytes());
}

}  // namespace bench::alloc
