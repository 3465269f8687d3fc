// Arrays that all ranks make and use together.
#include <apse/dist.hpp>
#include <apse/interop/borrowed.hpp>

#include "tests/arrays/contents.hpp"
#include "tests/arrays/dist_places.hpp"

namespace apse::test::together {

using CollectiveArrays = RuntimeTest;
using Index = std::int64_t;
using Array = dist::array<Index>;

/// `to[i] = from[last - i] + i`, and the sum of that.
Index mirror(Array& to, const Array& from) {
  const auto out = to.global();
  const auto in = from.global();
  sum<Index> total;
  forall(to.distributed_domain(), with(total), [=] {
    return [=] APSE_KERNEL(Index i, sum<Index> & s) { s += out[i] = in[in.size() - 1 - i] + i; };
  });
  return total.value();
}

void add_neighbours(Array& to, Array& from) {
  forall(to.distributed_domain(), views(to, from), [](view<Index> v, view<const Index> u) {
    return [=] APSE_KERNEL(Index i) { v[i] = u[i - 1] + u[i + 1]; };
  });
}

TEST_F(CollectiveArrays, EachRankRunsItsOwnPartsBehindAllRanksEarlierLoops) {
  const dist::domain<1> points = dist::collective(dist::block(100));
  Array a(points, 1);
  Array b(points);
  const std::uint64_t before = counters(here().gpu(0)).launches;
  for (const Index round : range{10}) {
    EXPECT_EQ(mirror(b, a), 100 + (round + 1) * 4950);
    a.swap(b);
  }
  EXPECT_EQ(a.get({0}), 1 + 5 * 99);
  // Once for each loop, or twice where a second kernel merges the blocks.
  const std::uint64_t launches = counters(here().gpu(0)).launches - before;
  EXPECT_TRUE(launches == 10 || launches == 20) << launches;
}

TEST_F(CollectiveArrays, ExpressionsHalosAndScalarsAreCollectiveToo) {
  const dist::domain<1> points = dist::collective(dist::block(9));
  Array a(points, 1, dist::halo{1}.periodic());
  Array b(dist::collective(dist::cyclic(9)), 2);
  Array c = a;
  dist::scalar<sum<Index>> total{points};
  reduce(a + b, into(total));
  a = a + b;
  add_neighbours(c, a);
  EXPECT_EQ(total.value(), 27);
  EXPECT_EQ(reduce(op::sum, c), 54);
  c[range{1, 9}] = c[range{0, 8}] + b[range{8}];
  EXPECT_EQ(contents(c[range{3}]), (Numbers{6, 8, 8}));
}

TEST_F(CollectiveArrays, RanksMakeOneOverTheirOwnBuffers) {
  const Index rank = here().locale();
  Numbers own{-1, rank, rank, -1};
  const borrowed memory{here(), own.data(), own.size()};
  const dist::domain<1> points =
      dist::collective(dist::block(Index{2} * locale_count(), all_hosts()));
  EXPECT_TRUE(throws([&] { static_cast<void>(Array::over(points, {memory[all]})); },
                     APSE_ERR_INVALID, {"needs 2 elements", "given 4"}));
  Array a = Array::over(points, {memory[all]}, dist::halo{1}.periodic());
  Array b(points);
  add_neighbours(b, a);
  a = a + b;
  const Index ranks = locale_count();
  EXPECT_EQ(own[1], 2 * rank + (rank + ranks - 1) % ranks);
  EXPECT_EQ(own[2], 2 * rank + (rank + 1) % ranks);
}

TEST_F(CollectiveArrays, RanksThatDisagreeAreAllToldAndNothingIsWritten) {
  if (locale_count() == 1) GTEST_SKIP() << "there is one locale";
  const bool is_odd = here().locale() == 1;
  EXPECT_TRUE(throws([&] { static_cast<void>(dist::collective(dist::block(is_odd ? 7 : 8))); },
                     APSE_ERR_INVALID, {"locale 1", "[0, 7)", "[0, 8)"}));
  const dist::domain<1> points = dist::collective(dist::block(8));
  EXPECT_TRUE(throws([&] { Array(points, dist::halo{is_odd ? 1 : 0}); }, APSE_ERR_INVALID,
                     {"halo of 1", "halo of 0"}));
  const auto of_either_type = [&] {
    is_odd ? static_cast<void>(dist::array<double>(points)) : static_cast<void>(Array(points));
  };
  EXPECT_TRUE(throws(of_either_type, APSE_ERR_INVALID, {"(double)", "(int64)"}));
  Array a(points, 1, dist::halo{1});
  Array b(points, 2, dist::halo{1});
  EXPECT_TRUE(throws([&] { is_odd ? add_neighbours(a, b) : add_neighbours(b, a); },
                     APSE_ERR_INVALID, {"a loop", "writing"}));
  EXPECT_TRUE(throws([&] { is_odd ? a.fill(5) : b.exchange_halos(); }, APSE_ERR_INVALID,
                     {"a fill", "an exchange"}));
  const range some{is_odd ? 0 : 5};
  EXPECT_TRUE(throws([&] { a[some] = b[range{5}]; }, APSE_ERR_INVALID, {}));
  EXPECT_TRUE(throws([&] { a[some] += b[range{5}]; }, APSE_ERR_INVALID, {}));
  EXPECT_TRUE(
      throws([&] { static_cast<void>(reduce(op::sum, a[some] + 1)); }, APSE_ERR_INVALID, {}));
  EXPECT_EQ(reduce(op::sum, a) + reduce(op::sum, b), 24);
}

TEST_F(CollectiveArrays, RanksThatEndDifferentArraysAreToldAndKeepTheirElements) {
  if (locale_count() == 1) GTEST_SKIP() << "there is one locale";
  const dist::domain<1> points = dist::collective(dist::block(8));
  std::array<Array, 2> both{Array(points, 1), Array(points, 2)};
  const std::size_t kept = here().locale() == 1 ? 1 : 0;
  both.at(1 - kept) = {};
  EXPECT_TRUE(throws([] { fence(); }, APSE_ERR_INVALID, {"the end of array"}));
  const Array next(points, 77);
  EXPECT_EQ(contents(both.at(kept)), Numbers(8, static_cast<Index>(kept) + 1));
  barrier();
  both.at(kept) = {};
  EXPECT_TRUE(throws([] { fence(); }, APSE_ERR_INVALID, {"the end of array"}));
}

TEST_F(CollectiveArrays, ReplicasThatRanksGiveOtherValuesAreApart) {
  if (locale_count() == 1) GTEST_SKIP() << "there is one locale";
  const Index rank = here().locale();
  Array r(dist::collective(dist::replicated(2, all_hosts())), rank);
  const auto is_apart = [&] {
    return throws([&] { static_cast<void>(reduce(op::sum, r)); }, APSE_ERR_STATE, {"apart"});
  };
  EXPECT_TRUE(is_apart());
  r.fill(1);
  EXPECT_EQ(reduce(op::sum, r), 2);
  r += rank;
  EXPECT_TRUE(is_apart());
  r.combine(op::max);
  EXPECT_EQ(reduce(op::min, r), locale_count());
}

void overrun(Array& a) {
  const auto v = a.global();
  forall(a.distributed_domain(), [=] { return [=] APSE_KERNEL(Index i) { v[i + 1] = 1; }; });
}

TEST_F(CollectiveArrays, TheEndOfOneLeavesAHaltToTheNextWait) {
  Array own(dist::block(4, {here().gpu(0)}));
  {
    const Array shared(dist::collective(dist::block(8)));
    overrun(own);
  }
  EXPECT_TRUE(throws([] { fence(); }, APSE_ERR_HALT, {"index 4"}));
}

}  // namespace apse::test::together
