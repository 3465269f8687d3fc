// Copier::fill.
#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <vector>

#include "runtime/transfer/copier.hpp"

namespace apse::impl {
namespace {

/// Small enough to stay in the CPU's first cache, large enough for memcpy to reach its stride.
constexpr std::size_t kSeedBytes = 16 * KiB;

/// Whole elements, up to `bytes` of them and about kSeedBytes.
std::vector<std::byte> seed_of(std::span<const std::byte> element, std::size_t bytes) {
  const std::size_t count = std::max<std::size_t>(1, std::min(bytes, kSeedBytes) / element.size());
  std::vector<std::byte> seed(count * element.size());
  std::ranges::copy(element, seed.begin());
  for (std::size_t filled = element.size(); filled < seed.size(); filled *= 2) {
    std::memcpy(&seed[filled], seed.data(), std::min(filled, seed.size() - filled));
  }
  return seed;
}

}  // namespace

void Copier::fill(const Located& dst, std::span<const std::byte> element) {
  if (!dst.on_device()) return fill_on_host(dst, element);
  if (fill_with_words(dst, element)) return;

  // The driver repeats at most four bytes, so a longer element is sown and then doubled.
  const std::size_t total = dst.range.bytes();
  const std::vector<std::byte> seed = seed_of(element, total);
  upload(dst.part(0, seed.size()), address_of(seed.data()));
  for (std::size_t filled = seed.size(); filled < total; filled *= 2) {
    const std::size_t bytes = std::min(filled, total - filled);
    queue(dst.part(filled, bytes), dst.part(0, bytes));
  }
}

void Copier::fill_on_host(const Located& dst, std::span<const std::byte> element) {
  const std::size_t total = dst.range.bytes();
  const std::vector<std::byte> seed = seed_of(element, total);
  timeline_.wait_for_line();
  wait_for_host_access(dst, Access::write);
  const auto sow = [&](std::uint64_t first, std::uint64_t last) {
    for (std::size_t at = first * seed.size(); at < last * seed.size(); at += seed.size()) {
      std::memcpy(pointer_to(dst.range.begin + at), seed.data(), std::min(seed.size(), total - at));
    }
  };
  const std::size_t seeds = (total + seed.size() - 1) / seed.size();
  total < MiB ? sow(0, seeds) : workers_.run(seeds, std::cref(sow));
}

bool Copier::fill_with_words(const Located& dst, std::span<const std::byte> element) {
  for (const std::size_t width : std::array<std::size_t, 3>{1, 2, 4}) {
    if (element.size() % width != 0 || dst.range.begin % width != 0) return false;
    if (!std::ranges::equal(element.subspan(width), element.first(element.size() - width)))
      continue;

    std::uint32_t word = 0;
    std::memcpy(&word, element.data(), width);
    follow_uses(dst, Access::former);
    const Stamp stamp = timeline_.submit(dst.space.index, Work::copy, [&](gpu::Stream stream) {
      backend_.fill(stream, dst.range, word, width);
    });
    dst.block->uses.add(stamp, dst.range, Access::write);
    return true;
  }
  return false;
}

}  // namespace apse::impl
