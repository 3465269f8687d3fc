// Ranges and domains.
#include <algorithm>
#include <iterator>
#include <limits>

#include "tests/arrays/random_shapes.hpp"
#include "tests/support/runtime_test.hpp"

namespace apse::test {
namespace {

Numbers indices_of(range indices) {
  Numbers listed;
  for (const std::int64_t i : indices) listed.push_back(i);
  return listed;
}

TEST(Ranges, HaveOffsetsAndStrides) {
  EXPECT_EQ(indices_of(range{3}), (Numbers{0, 1, 2}));
  EXPECT_EQ(indices_of(range{-4, 5}.by(4)), (Numbers{-4, 0, 4}));
  EXPECT_EQ(indices_of(range{-4, 5}.by(4).expand(1)), (Numbers{-8, -4, 0, 4, 8}));
  EXPECT_EQ(indices_of(range{-4, 5}.by(4).expand(-1).shift(7)), (Numbers{7}));
  EXPECT_TRUE((range{1, 0}.empty() && range{4}.expand(-3).empty() && range{0}.expand(2).empty()));
  EXPECT_EQ(to_string(domain{{1, 3}, range{0, 8}.by(2)}), "[1, 3) x [0, 7) by 2");
}

TEST(Ranges, SetOperationsAgreeWithListsOfTheirIndices) {
  Dice dice{1};
  const auto any_range = [&] {
    return range{dice.between(-30, 20), dice.between(-20, 40)}.by(dice.between(1, 7));
  };
  for (int round = 0; round < 3000; ++round) {
    const range a = any_range();
    const range b = any_range();
    const Numbers of_a = indices_of(a);
    const Numbers of_b = indices_of(b);
    Numbers common;
    std::set_intersection(of_a.begin(), of_a.end(), of_b.begin(), of_b.end(),
                          std::back_inserter(common));
    ASSERT_EQ(indices_of(intersect(a, b)), common) << to_string(a) << " and " << to_string(b);
    ASSERT_EQ(a.contains(b), common == of_b) << to_string(a) << " and " << to_string(b);
    ASSERT_EQ(a == b, of_a == of_b) << to_string(a) << " and " << to_string(b);
  }
}

TEST(Ranges, BadOnesAreRefusedByName) {
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  const auto refuses = [](auto make, std::string_view word) {
    return throws([&] { static_cast<void>(make()); }, APSE_ERR_INVALID, {word});
  };
  EXPECT_TRUE(refuses([] { return range{5}.by(0); }, "stride of 0"));
  EXPECT_TRUE(refuses([] { return domain{3, -2}; }, "-2 is negative"));
  EXPECT_TRUE(refuses([] { return range{-5, most}; }, "overflow"));
  EXPECT_TRUE(refuses([] { return range{5}.shift(most - 2); }, "overflow"));
  EXPECT_TRUE(refuses([] { return checked_size(domain{most / 2, 3}); }, "x 3 overflows"));
}

}  // namespace
}  // namespace apse::test
