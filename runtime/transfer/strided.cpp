#include "runtime/transfer/strided.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>
#include <vector>

#include "base/failure.hpp"

namespace apse::impl {
namespace {

std::int64_t checked_product(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  constexpr auto kLimit = static_cast<std::int64_t>(kAddressLimit);
  if (__builtin_mul_overflow(a, b, &product) || product >= kLimit || product <= -kLimit) {
    fail(APSE_ERR_INVALID, "the box overflows: {} times {}", a, b);
  }
  return product;
}

/// One end of a copy: all that it touches, and how to step through that in bytes.
struct Layout {
  Located hull;
  std::int64_t origin;  ///< From the start of the hull.
  std::vector<std::int64_t> strides;
};

Layout lay_out(const Pools& pools, const char* role, const StridedEnd& end,
               std::span<const std::int64_t> counts, std::int64_t element_bytes) {
  std::vector<std::int64_t> strides;
  std::int64_t below = 0;
  std::int64_t above = element_bytes;
  for (std::size_t d = 0; d < counts.size(); ++d) {
    strides.push_back(counts[d] == 1 ? 0 : checked_product(end.strides[d], element_bytes));
    (strides[d] < 0 ? below : above) += std::abs(checked_product(strides[d], counts[d] - 1));
  }
  const Address lowest = end.origin == 0 ? 0 : end.origin - static_cast<Address>(below);
  return {pools.locate(role, end.sublocale, lowest, static_cast<std::size_t>(below + above)), below,
          strides};
}

void copy_runs(Copier& copier, const Layout& dst, const Layout& src,
               std::vector<std::int64_t> counts, std::int64_t run_bytes) {
  // A dimension that continues the run at both ends becomes part of it.
  for (std::size_t pass = 0; pass < counts.size(); ++pass) {
    for (std::size_t d = 0; d < counts.size(); ++d) {
      if (dst.strides[d] == run_bytes && src.strides[d] == run_bytes) {
        run_bytes *= std::exchange(counts[d], 1);
      }
    }
  }
  const auto bytes = static_cast<std::size_t>(run_bytes);
  std::vector<std::int64_t> index(counts.size());
  for (bool more = true; more;) {
    std::int64_t to = dst.origin;
    std::int64_t from = src.origin;
    for (std::size_t d = 0; d < counts.size(); ++d) {
      to += index[d] * dst.strides[d];
      from += index[d] * src.strides[d];
    }
    copier.copy(dst.hull.part(static_cast<std::size_t>(to), bytes),
                src.hull.part(static_cast<std::size_t>(from), bytes));
    more = false;
    for (std::size_t d = 0; d < counts.size() && !more; ++d) {
      index[d] = (index[d] + 1) % counts[d];
      more = index[d] != 0;
    }
  }
}

}  // namespace

void copy_strided(Copier& copier, const Pools& pools, const StridedEnd& dst, const StridedEnd& src,
                  std::span<const std::int64_t> counts, std::size_t element_bytes) {
  for (std::size_t d = 0; d < counts.size(); ++d) {
    if (counts[d] < 0) fail(APSE_ERR_INVALID, "counts[{}] is negative: {}", d, counts[d]);
  }
  if (element_bytes == 0 || std::ranges::count(counts, 0) > 0) return;
  if (element_bytes >= kAddressLimit) {
    fail(APSE_ERR_INVALID, "an element of {} bytes overflows", element_bytes);
  }
  const auto element = static_cast<std::int64_t>(element_bytes);
  std::vector<std::int64_t> dense_strides;
  std::int64_t total = element;
  for (const std::int64_t count : counts) {
    dense_strides.push_back(std::exchange(total, checked_product(total, count)));
  }
  const Layout to = lay_out(pools, "destination", dst, counts, element);
  const Layout from = lay_out(pools, "source", src, counts, element);
  const std::vector<std::int64_t> box{counts.begin(), counts.end()};
  if (!to.hull.range.overlaps(from.hull.range)) return copy_runs(copier, to, from, box, element);

  std::vector<std::byte> temporary(static_cast<std::size_t>(total));
  const Layout dense{Located::ordinary(Range::of(address_of(temporary.data()), temporary.size())),
                     0, dense_strides};
  copy_runs(copier, dense, from, box, element);
  copy_runs(copier, to, dense, box, element);
}

}  // namespace apse::impl
