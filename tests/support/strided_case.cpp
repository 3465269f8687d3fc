#include "tests/support/strided_case.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <random>

namespace apse::test {
namespace {

/// Bytes beyond a box that must stay as they were.
constexpr std::size_t kMargin = 64;

std::size_t bytes_needed(const StridedCase& box, const StridedCase::End& end) {
  std::int64_t last = 0;
  for (std::size_t d = 0; d < box.counts.size(); ++d) {
    last += std::max<std::int64_t>(0, end.strides[d]) * (box.counts[d] - 1);
  }
  return end.origin + static_cast<std::size_t>(last + 1) * box.element_bytes + kMargin;
}

void copy_by_loop(const StridedCase& box, std::size_t rank, std::uint8_t* to,
                  const std::uint8_t* from) {
  if (rank == 0) {
    std::memcpy(to, from, box.element_bytes);
    return;
  }
  const std::size_t d = rank - 1;
  const auto element = static_cast<std::int64_t>(box.element_bytes);
  for (std::int64_t i = 0; i < box.counts[d]; ++i) {
    copy_by_loop(box, d, to + i * box.dst.strides[d] * element,
                 from + i * box.src.strides[d] * element);
  }
}

class CaseMaker {
 public:
  explicit CaseMaker(unsigned seed) : random_{seed} {}

  StridedCase make() {
    constexpr std::array<std::size_t, 8> kElements{1, 2, 3, 4, 8, 16, 24, 32};
    for (;;) {
      StridedCase box{Numbers(below(APSE_MAX_DIMENSIONS + 1)), kElements.at(below(8)), {}, {}};
      const std::size_t longest = box.counts.size() <= 2 ? 40 : box.counts.size() <= 4 ? 6 : 3;
      for (std::int64_t& count : box.counts) count = 1 + static_cast<std::int64_t>(below(longest));
      box.dst = lay_out(box, /*may_repeat=*/false);
      box.src = lay_out(box, /*may_repeat=*/true);
      if (std::max(bytes_needed(box, box.dst), bytes_needed(box, box.src)) <= kRandomCaseBytes) {
        return box;
      }
    }
  }

 private:
  std::size_t below(std::size_t bound) { return random_() % bound; }
  bool one_in(std::size_t odds) { return below(odds) == 0; }

  StridedCase::End lay_out(const StridedCase& box, bool may_repeat) {
    std::vector<std::size_t> order(box.counts.size());
    std::iota(order.begin(), order.end(), 0);
    if (one_in(3)) std::shuffle(order.begin(), order.end(), random_);
    StridedCase::End end{one_in(3) ? below(32) : 16 * below(3), Numbers(order.size())};
    std::int64_t stride = 1;
    for (const std::size_t d : order) {
      if (may_repeat && one_in(12)) continue;
      if (one_in(4)) stride += static_cast<std::int64_t>(below(4));
      end.strides[d] = one_in(5) ? -stride : stride;
      if (end.strides[d] < 0) {
        end.origin += static_cast<std::size_t>(stride * (box.counts[d] - 1)) * box.element_bytes;
      }
      stride *= box.counts[d];
    }
    return end;
  }

  std::mt19937 random_;
};

}  // namespace

apse_status StridedCase::copy(apse_ptr to, apse_ptr from) const {
  return apse_copy_strided(to + dst.origin, dst.strides.data(), from + src.origin,
                           src.strides.data(), counts.data(),
                           static_cast<std::int32_t>(counts.size()), element_bytes);
}

::testing::AssertionResult StridedCase::matches_a_plain_loop(apse_ptr to, apse_ptr from) const {
  const std::size_t bytes = std::max(bytes_needed(*this, dst), bytes_needed(*this, src));
  const Bytes source = pattern(bytes);
  Bytes expected = to.addr == from.addr ? source : Bytes(bytes, 0xEE);
  check(apse_put(from, source.data(), bytes));
  check(apse_put(to, expected.data(), bytes));
  check(copy(to, from));
  copy_by_loop(*this, counts.size(), &expected[dst.origin], &source[src.origin]);
  if (read_bytes(to, bytes) == expected) return ::testing::AssertionSuccess();
  using ::testing::PrintToString;
  return ::testing::AssertionFailure()
         << PrintToString(counts) << " elements of " << element_bytes << " bytes, to sublocale "
         << to.place.sublocale << " by " << PrintToString(dst.strides) << " from sublocale "
         << from.place.sublocale << " by " << PrintToString(src.strides);
}

void expect_random_boxes_to_arrive(const std::vector<apse_ptr>& blocks, unsigned cases) {
  unsigned seed = 0;
  for (const apse_ptr to : blocks) {
    for (const apse_ptr from : blocks) {
      for (unsigned i = 0; i < cases; ++i) {
        ASSERT_TRUE(CaseMaker{++seed}.make().matches_a_plain_loop(to, from)) << "seed " << seed;
      }
    }
  }
}

}  // namespace apse::test
