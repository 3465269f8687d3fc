// Loops over teams, and graphs of distributed work. Every locale runs every test.
#include <apse/dist.hpp>

#include <stdexcept>

#include "tests/arrays/contents.hpp"
#include "tests/arrays/dist_places.hpp"

namespace apse::test::teamed {

using DistTeams = RuntimeTest;
using DistGraphs = RuntimeTest;
using Index = std::int64_t;
using Array = dist::array<Index>;
using Total = dist::scalar<sum<Index>>;

APSE_KERNEL Index length_of(Index row) { return (row + 100) * 7 % 71; }

/// A row's terms are the numbers below its length. The last lane writes, so all need the results.
void add_up_rows(Array& sums, int lanes) {
  forall(dist::teams(sums.distributed_domain(), lanes), views(sums), [](strided_view<Index> out) {
    return [=] APSE_KERNEL(Index row, dist::team team) {
      maxloc<Index> last;
      for (const Index k : team.split(0, length_of(row))) last.take(k + 1, k);
      const maxloc<Index> merged = team.merge(last);
      const Index total = team.sum(0, length_of(row), [](Index k) { return k; });
      if (team.lane() == team.size() - 1)
        out[row] += 1000 * total + (merged.has_location() ? merged.value() : 0);
    };
  });
}

TEST_F(DistTeams, ShareEachRowAndAllGetItsResult) {
  for (int seed = 0; seed < 12; ++seed) {
    Dice dice{seed};
    const std::vector<place> places = any_places(dice);
    const range rows = range{-3, dice.between(-3, 300)}.by(dice.between(1, 3));
    Array sums(dice.one_in(2) ? dist::block(rows, places) : dist::cyclic(rows, places));
    add_up_rows(sums, 1 << seed % 6);
    Numbers expected;
    for (const Index row : rows)
      expected.push_back(500 * length_of(row) * (length_of(row) - 1) + length_of(row));
    ASSERT_EQ(contents(sums), expected) << "seed " << seed;
  }
}

/// Each lane gives the reducer its own terms.
template <class Totals>
void count_terms(const dist::domain<1>& rows, int lanes, const Totals& totals) {
  forall(dist::teams(rows, lanes), dist::views(), totals, [] {
    return [] APSE_KERNEL(Index row, dist::team team, sum<Index> & terms, sum<double> & inexact) {
      for (const Index k : team.split(0, length_of(row))) {
        terms += 1;
        inexact += 1 / static_cast<double>(row + k + 1);
      }
    };
  });
}

TEST_F(DistTeams, ReduceToTheSameBitsEachTime) {
  // With 40 parts, there are too many to keep their blocks' results.
  for (const dist::domain<1>& rows :
       {dist::block(0), dist::block(40'001), dist::block(50, some_gpus(40)),
        dist::block_cyclic(999, 7, some_gpus(3)), dist::block(99, {here(), all_gpus().back()})}) {
    Index expected = 0;
    for (const Index row : range{rows.size()}) expected += length_of(row);
    sum<Index> terms;
    sum<double> inexact;
    count_terms(rows, 32, with(terms, inexact));
    EXPECT_EQ(terms.value(), expected);

    Total kept{rows, sum<Index>{-1}};
    dist::scalar<sum<double>> first{rows};
    dist::scalar<sum<double>> second{rows};
    count_terms(rows, 4, into(kept, first));
    count_terms(rows, 4, into(kept, second));
    EXPECT_EQ(kept.value(), expected);
    EXPECT_EQ(first.value(), second.value());
    EXPECT_NEAR(first.value(), inexact.value(), 1e-9);
  }
}

void read_next(const Array& a) {
  forall(dist::teams(a.distributed_domain(), 8), views(a), [](view<const Index> v) {
    return [=] APSE_KERNEL(Index i, dist::team team) {
      static_cast<void>(team.merge(sum<Index>{v[i + team.lane() + 1]}));
    };
  });
}

TEST_F(DistTeams, RefuseOtherSizesAndIndicesOutsideThePart) {
  const Array a(dist::block(10, some_gpus(1)));
  for (const int lanes : {-1, 0, 3, 64})
    EXPECT_TRUE(throws([&] { static_cast<void>(teams(a.distributed_domain(), lanes)); },
                       APSE_ERR_INVALID, {"lanes"}));
  EXPECT_TRUE(throws([&] { read_next(a); }, APSE_ERR_HALT, {"out of range"}));
}

TEST_F(DistGraphs, RecordWhatTheyCanAndRunTheRestEachTime) {
  const auto try_on = [](const dist::domain<1>& points, bool waits) {
    Array a(points, 1);
    Total total{points};
    dist::graph step{points, [&] {
                       reduce(a, into(total));
                       a += total;
                       if (waits) fence();
                     }};
    EXPECT_EQ(contents(a), Numbers(9, 1));
    step.replay();
    step.replay();
    EXPECT_EQ(contents(a), Numbers(9, 100));
    return step.is_recorded();
  };
  EXPECT_TRUE(try_on(dist::block(9, here().gpus()), /*waits=*/false));
  EXPECT_FALSE(try_on(dist::block(9, here().gpus()), /*waits=*/true));
  EXPECT_FALSE(try_on(dist::block(9, {here().gpu(0), here()}), /*waits=*/false));
  EXPECT_EQ(try_on(dist::block(9), /*waits=*/false), locale_count() == 1);
  EXPECT_EQ(try_on(collective(dist::block(9)), /*waits=*/false), locale_count() == 1);
}

/// The second part looks for a while whether the first has raised its flag.
void look_for_flag(const dist::domain<1>& points, dist::global_view<Index> flags, int tries) {
  forall(points, [=] {
    return [=] APSE_KERNEL(Index i) {
      for (int done = 0; i == 1 && done < tries && flags[1] == 0; ++done)
        flags[1] = flags.atomic(0).fetch_add(0);
    };
  });
}

void raise_flag(const dist::domain<1>& points, dist::global_view<Index> flags) {
  forall(points, [=] { return [=] APSE_KERNEL(Index i) { flags.atomic(i).add(1 - i); }; });
}

TEST_F(DistGraphs, SkipOnlyTheBarrierThatTheyAreToldTo) {
  if (here().gpu_count() < 2) GTEST_SKIP() << "it needs two GPUs";
  SKIP_UNLESS_STREAMS_OVERLAP();
  const dist::domain<1> points = dist::block(2, {here().gpu(0), here().gpu(1)});
  for (const bool skips : {true, false}) {
    Array flags(points);
    dist::graph steps{points, [&] {
                        flags.fill(0);
                        dist::skip_barrier();
                        look_for_flag(points, flags.global(), 0);
                        look_for_flag(points, flags.global(), skips ? 200'000'000 : 100'000);
                        dist::skip_barrier();
                        // An operation with nothing to do uses the promise up.
                        if (!skips) raise_flag(points[range{0}], flags.global());
                        raise_flag(points, flags.global());
                      }};
    if (!steps.is_recorded()) GTEST_SKIP() << "the GPUs cannot map each other";
    steps.replay();
    EXPECT_EQ(flags.get({1}), skips ? 1 : 0);
  }
}

TEST_F(DistGraphs, PassOnOtherFailures) {
  const dist::domain<1> points = dist::block(9, here().gpus());
  EXPECT_THROW(dist::graph(points, [] { throw std::range_error{"mine"}; }), std::range_error);
}

}  // namespace apse::test::teamed
