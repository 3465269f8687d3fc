// Makes up events, and sums what is found in them.
#include <algorithm>
#include <vector>

#include "chain.hpp"
#include "kernels.hpp"

namespace pixels {
namespace {

/// The modules nearest to the beam, which are hit four times as often.
constexpr std::uint64_t kInnerModules = 96;

int quarter(std::uint64_t word, int which) {
  return static_cast<std::uint16_t>(word >> (16 * which));
}

/// A particle's path through a module.
void add_trail(std::vector<Digi>& digis, std::uint64_t module, std::uint64_t random) {
  int x = quarter(random, 0) % kColumns;
  int y = quarter(random, 1) % kRows;
  const int end = std::min(kRows, y + ((random >> 56) == 0 ? 64 : 1 + quarter(random, 2) % 5));
  for (; y < end && x >= 0 && x < kColumns; ++y) {
    const std::uint64_t step = mix(random++);
    digis.push_back({static_cast<std::uint16_t>(module), static_cast<std::uint16_t>(y),
                     static_cast<std::uint8_t>(x), static_cast<std::uint8_t>(step)});
    x += quarter(step, 1) % 3 - 1;
  }
}

}  // namespace

Digis generate(std::int64_t event) {
  if (event % 64 == 63) return {};
  const auto hash = [event](std::uint64_t module, std::uint64_t trail) {
    return mix((static_cast<std::uint64_t>(event) << 32) + (module << 16) + trail);
  };
  const std::uint64_t activity = 12 + hash(65535, 0) % 16;
  std::vector<Digi> digis;
  apse::array<std::int32_t> first_of_module(kModules, apse::uninitialized);
  std::uint64_t module = 0;
  for (std::int32_t& first : first_of_module) {
    first = static_cast<std::int32_t>(digis.size());
    const std::uint64_t trails = hash(module, 0) % activity * (module < kInnerModules ? 4 : 1);
    for (std::uint64_t trail = 1; trail <= trails; ++trail)
      add_trail(digis, module, hash(module, trail));
    ++module;
  }
  apse::array<Digi> all(std::ssize(digis), apse::uninitialized);
  std::ranges::copy(digis, all.begin());
  return {std::move(all), std::move(first_of_module)};
}

void Totals::operator+=(const Totals& other) {
  digis += other.digis;
  kept += other.kept;
  clusters += other.clusters;
  hits += other.hits;
  checksum += other.checksum;
  for (std::size_t bin = 0; bin < bins.size(); ++bin) bins[bin] += other.bins[bin];
}

std::uint64_t Totals::weight() const {
  std::uint64_t sum = 0;
  for (std::size_t bin = 0; bin < bins.size(); ++bin) sum += (bin + 1) * bins[bin];
  return sum;
}

}  // namespace pixels
