// Loops over domains, and reductions.
#include <bit>
#include <cmath>
#include <limits>
#include <optional>
#include <random>
#include <set>

#include "tests/kernels/kernel_test.hpp"

namespace apse::test {
namespace {

using Loops = KernelTest;
using Reductions = KernelTest;
using Index = std::int64_t;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
const std::array kTunings{tuning{}, tuning{1, 0}, tuning{100, 3}, tuning{1024, 1}, tuning{0, 1000}};

/// Adds one to the slot of each point, in the domain's order. Strangers count in an extra slot.
template <int N>
struct Visit {
  domain<N> indices;
  view<int> visits;

  template <class... Indices>
  APSE_KERNEL void operator()(Indices... index) const {
    const point<N> at{index...};
    Index slot = 0;
    for (int d = 0; d < N; ++d) slot = slot * indices[d].size() + indices[d].position_of(at[d]);
    kernel::atomic_add(&visits[indices.contains(at) ? slot : indices.size()], 1);
  }
};

template <int N>
void expect_one_visit_each(const domain<N>& indices, std::optional<tuning> tuned = {}) {
  array<int> visits(indices.size() + 1, 0);
  const Visit<N> visit{indices, visits.view()};
  tuned ? forall(indices, *tuned, visit) : forall(indices, visit);
  const tuning options = tuned.value_or(tuning{});
  std::vector<int> expected(static_cast<std::size_t>(indices.size()), 1);
  expected.push_back(0);
  EXPECT_TRUE(values_of(visits) == expected)
      << to_string(indices) << " in blocks of " << options.block_size << " x "
      << options.iterations_per_thread;
}

template <int N>
domain<N> random_domain(std::mt19937& random, Index most) {
  const auto below = [&](Index limit) { return static_cast<Index>(random()) % limit; };
  domain<N> indices;
  for (int d = 0; d < N; ++d)
    indices[d] = range{below(most)}.at(range{below(most)}.by(1 + below(2))).shift(below(99) - 50);
  return indices;
}

TEST_F(Loops, EveryPointOfAnyDomainRunsOnceUnderAnyTuning) {
  everywhere([] {
    std::mt19937 random{6};  // NOLINT(cert-msc51-cpp)
    std::vector<std::optional<tuning>> choices{kTunings.begin(), kTunings.end()};
    choices.emplace_back();
    for (const std::optional<tuning> options : choices) {
      for (int round = 0; round < 6; ++round) {
        expect_one_visit_each(random_domain<1>(random, 3000), options);
        expect_one_visit_each(random_domain<2>(random, 150), options);
        expect_one_visit_each(random_domain<4>(random, 11), options);
      }
    }
  });
}

TEST_F(Loops, ThinDomainsAndThoseWithMoreRowsThanAGridRunWhole) {
  everywhere([] {
    expect_one_visit_each(domain{70'001, 2}, tuning{2, 1});
    if (!is_slow_run()) expect_one_visit_each(domain{1, 3, 100'001, 32});
    expect_one_visit_each(domain{5001, 2});
    expect_one_visit_each(domain{2, 5001});
    expect_one_visit_each(domain{1, 1, 300, 1});
    expect_one_visit_each(domain{5, 0});
  });
}

TEST(Grids, ADomainThatNoneCoversIsHalvedUntilEachPieceFits) {
  const auto points_in_pieces = [](const domain<3>& indices) {
    Index points = 0;
    std::vector pending{detail::point_walk<3>{indices}};
    while (!pending.empty()) {
      detail::point_walk<3> walk = pending.back();
      pending.pop_back();
      const apse_shape shape = walk.lay_out({128, 0, 1000, 1});
      if (walk.needs_halving()) {
        pending.insert(pending.end(), {walk.half(0), walk.half(1)});
        continue;
      }
      EXPECT_LE(shape.grid[1], 65'535U);
      EXPECT_GE(std::uint64_t{shape.grid[0]} * shape.block[0], walk.space.width());
      EXPECT_GE(std::uint64_t{shape.grid[1]} * shape.block[1], walk.rows);
      points += Index{walk.rows} * walk.columns;
    }
    return points;
  };
  for (const domain<3>& indices : {domain{1, 1, 5'000'000'001}, domain{3, 5'000'000'001, 1},
                                   domain{range{999}.by(2), 777, 300'001}}) {
    EXPECT_EQ(points_in_pieces(indices), indices.size()) << to_string(indices);
  }
}

TEST_F(Loops, AnIllegalTuningIsRefusedEverywhere) {
  everywhere([] {
    EXPECT_TRUE(throws(
        [] {
          expect_one_visit_each(domain{9}, tuning{1025, 0});
        },
        APSE_ERR_INVALID, {"block_size of 1025"}));
    EXPECT_TRUE(throws(
        [] {
          expect_one_visit_each(domain{9}, tuning{0, -1});
        },
        APSE_ERR_INVALID, {"-1 iterations_per_thread"}));
  });
}

TEST(Divisor, AgreesWithDivisionUpToTwoToThe63) {
  std::mt19937_64 random{6};  // NOLINT(cert-msc51-cpp)
  for (int round = 0; round < 10'000; ++round) {
    const std::uint64_t by = std::max<std::uint64_t>(random() >> (1 + round % 63), 1);
    const std::uint64_t most = std::numeric_limits<Index>::max();
    for (const std::uint64_t number : {random() >> 1, most, most / by * by, most / by * by - 1})
      ASSERT_EQ(detail::divisor{by}.divide(number), number / by) << number << " / " << by;
  }
}

/// Each index around a multiple of 2^31 adds one to its own slot.
struct CountLandmarks {
  Index* hits;

  APSE_KERNEL void operator()(Index i) const {
    const Index shifted = i + 8;
    if ((shifted & 0x7fff'fff0) == 0) ++hits[(shifted >> 31) * 16 + (shifted & 15)];
  }
};

struct CountAndLargest {
  APSE_KERNEL void operator()(Index i, sum<Index>& count, max<Index>& largest) const {
    count += 1;
    largest.take(i);
  }
};

TEST_F(Loops, MoreThanTwoToThe32IndicesAllRunAndReduce) {
  if (is_slow_run()) GTEST_SKIP() << "too long under a sanitizer";
  if (runs_on_cpu() && host.gpu_count() > 1) GTEST_SKIP() << "once is enough";
  on(gpu(), [] {
    constexpr Index kCount = (Index{1} << 32) + 5;
    sum<Index> count;
    max<Index> largest;
    forall(kCount, with(count, largest), CountAndLargest{});
    EXPECT_EQ(count.value(), kCount);
    EXPECT_EQ(largest.value(), kCount - 1);

    array<Index> hits(48, 0);
    forall(kCount, CountLandmarks{hits.view().data()});
    // From index 0, through both sides of 2^31 and 2^32, to 2^32 + 4.
    Numbers expected(48, 0);
    std::fill(expected.begin() + 8, expected.begin() + 32 + 8 + 5, 1);
    EXPECT_EQ(values_of(hits), expected);
  });
}

struct Summary {
  sum<double> total;
  product<double> all;
  min<double> least;
  max<double> most;
  minloc<double> lowest;
  maxloc<double> highest;
};

Summary summary_of(const std::vector<double>& numbers, tuning options = {}) {
  const array<double> copy = array_of(numbers);
  const auto values = copy.view();
  Summary s;
  forall(values.size(), options, with(s.total, s.all, s.least, s.most, s.lowest, s.highest),
         [=] APSE_KERNEL(Index i, sum<double> & total, product<double> & all, min<double> & least,
                         max<double> & most, minloc<double> & lowest, maxloc<double> & highest) {
           total += values[i];
           all *= values[i];
           least.take(values[i]);
           most.take(values[i]);
           lowest.take(values[i], i);
           highest.take(values[i], i);
         });
  return s;
}

TEST_F(Reductions, SeveralRunInOneLoop) {
  everywhere([] {
    const Summary s = summary_of({2, -3, 7, 0.5});
    EXPECT_EQ(s.total.value(), 6.5);
    EXPECT_EQ(s.all.value(), -21);
    EXPECT_EQ(s.least.value(), -3);
    EXPECT_EQ(s.most.value(), 7);
    EXPECT_EQ(s.lowest.location(), 1);
    EXPECT_EQ(s.highest.location(), 2);
  });
}

struct SpoilAll {
  APSE_KERNEL void operator()(Index i, Index /*j*/, sum<double>& total, product<double>& all,
                              minloc<double>& lowest) const {
    total += 2;
    all *= 2;
    lowest.take(2, i);
  }
};

TEST_F(Reductions, OfNothingAreTheirIdentities) {
  everywhere([] {
    Summary s = summary_of({});
    forall(domain{5, 0}, with(s.total, s.all, s.lowest), SpoilAll{});
    EXPECT_EQ(s.total.value(), 0);
    EXPECT_EQ(s.all.value(), 1);
    EXPECT_FALSE(s.lowest.has_location());
  });
}

TEST_F(Reductions, TiesGiveTheFirstLocation) {
  std::vector<double> million(is_slow_run() ? 10'000 : 1'000'000, 1);
  million[7] = million[million.size() / 10 * 9] = -1;
  everywhere([&] {
    for (const tuning options : kTunings) {
      const Summary equal = summary_of(std::vector<double>(20, 4), options);
      EXPECT_EQ(equal.lowest.location(), 0);
      EXPECT_EQ(equal.highest.location(), 0);
      const Summary many = summary_of(million, options);
      EXPECT_EQ(many.lowest.location(), 7);
      EXPECT_EQ(many.total.value(), static_cast<double>(million.size() - 4));
    }
  });
}

TEST_F(Reductions, ANanWinsAnywhereAndInfinityIsANumber) {
  everywhere([] {
    for (std::size_t position = 0; position < 3; ++position) {
      std::vector<double> values{1, 2, 3};
      values[position] = std::nan("");
      const Summary s = summary_of(values);
      EXPECT_TRUE(std::isnan(s.most.value()) && std::isnan(s.least.value()));
      EXPECT_EQ(s.highest.location(), position);
    }
    const Summary infinite = summary_of(std::vector<double>(10, kInfinity));
    EXPECT_EQ(infinite.least.value(), kInfinity);
    EXPECT_EQ(infinite.lowest.location(), 0);
  });
}

TEST_F(Reductions, GiveTheSameBitsEachTimeAndWithAnyNumberOfThreads) {
  std::mt19937 random{6};  // NOLINT(cert-msc51-cpp)
  std::vector<double> values(50'000);
  for (double& value : values) value = std::normal_distribution<double>{0, 1e6}(random);
  std::set<std::pair<bool, std::uint64_t>> seen;
  for (const int threads : {1, 3, 8}) {
    restart([&](apse_config& config) { config.host_threads = threads; });
    everywhere([&] {
      EXPECT_EQ(summary_of(std::vector<double>(5000, 4)).highest.location(), 0);
      seen.emplace(here().is_gpu(), std::bit_cast<std::uint64_t>(summary_of(values).total.value()));
    });
  }
  EXPECT_EQ(seen.size(), 2U);
}

/// Its reducers are narrow, and lie side by side.
struct Narrow {
  std::int8_t before = 11;
  sum<std::int8_t> bytes;
  logical_and all;
  logical_or any;
  sum<std::int16_t> shorts;
  bit_xor<std::uint8_t> parity;
  std::int8_t after = 22;
};

/// Over 1,000 points, of which the first `trues` of 16 are true.
struct FillNarrow {
  Index trues;

  template <class... R>
  APSE_KERNEL void operator()(Index i, Index j, R&... reducers) const {
    take(i * 40 + j, reducers...);
  }
  APSE_KERNEL void take(Index i, sum<std::int8_t>& bytes, logical_and& all, logical_or& any,
                        sum<std::int16_t>& shorts, bit_xor<std::uint8_t>& parity) const {
    if (i < 100) bytes += 1;
    if (i < 16) all.take(i < trues);
    if (i < 16) any.take(i >= trues);
    if (i < 7) parity.take(static_cast<std::uint8_t>(i));
    shorts += 1;
  }
};

struct FillNarrowInALine {
  FillNarrow fill;

  template <class... R>
  APSE_KERNEL void operator()(Index i, R&... reducers) const {
    fill.take(i, reducers...);
  }
};

template <class Body, class Indices>
void expect_narrow_results(Indices indices) {
  for (const Index trues : {16, 15}) {
    const auto at = make_on<Narrow>(here());
    forall(indices,
           into(at.field(&Narrow::bytes), at.field(&Narrow::all), at.field(&Narrow::any),
                at.field(&Narrow::shorts), at.field(&Narrow::parity)),
           Body{FillNarrow{trues}});
    const Narrow found = at.get();
    EXPECT_EQ(found.bytes.value(), 100);
    EXPECT_EQ(found.shorts.value(), 1000);
    EXPECT_EQ(found.all.value(), trues == 16);
    EXPECT_EQ(found.any.value(), trues != 16);
    EXPECT_EQ(found.parity.value(), 7);
    EXPECT_EQ(found.before + found.after, 33);
    destroy(at);
  }
}

TEST_F(Reductions, NarrowOnesLeaveTheirNeighboursAlone) {
  everywhere([] {
    expect_narrow_results<FillNarrow>(domain{25, 40});
    expect_narrow_results<FillNarrowInALine>(range{1000});
  });
}

struct Histogram {
  std::array<int, 7> counts{};

  APSE_KERNEL void merge(const Histogram& other) {
    for (std::size_t i = 0; i < counts.size(); ++i) counts[i] += other.counts[i];
  }
};

struct Survey {
  APSE_KERNEL void operator()(Index i, Index j, Index k, Histogram& days,
                              minloc<int, 3>& nearest) const {
    ++days.counts[static_cast<std::size_t>(k % 7)];
    nearest.take(i >= 2 && j >= 30 && k >= 5 ? 0 : 1, i, j, k);
  }
};

TEST_F(Reductions, AUsersOwnAndALocationInThreeDimensionsAddToTheVariables) {
  everywhere([] {
    Histogram days{{1, 0, 0, 0, 0, 0, 0}};
    minloc<int, 3> nearest;
    forall(domain{{-5, 5}, range{100}.by(4), 8}, with(days, nearest), Survey{});
    forall(domain{5, 0, 3}, with(days, nearest), Survey{});
    EXPECT_EQ(days.counts, (std::array{501, 250, 250, 250, 250, 250, 250}));
    EXPECT_EQ(to_string(nearest.location()), "(2, 32, 5)");
  });
}

using Count = sum<Index>;

void count_into(Index count, global_ptr<Count> total, global_ptr<max<Index>> largest) {
  forall(count, into(total, largest), CountAndLargest{});
}

TEST_F(Reductions, IntoOverwritesEvenWithNothing) {
  everywhere([] {
    array<Count> total(1, Count{5});
    array<max<Index>> largest(1);
    for (const Index count : {100'000, 3, 0}) {
      count_into(count, global_ptr_to(total), global_ptr_to(largest));
      EXPECT_EQ(values_of(total)[0].value(), count);
    }
    EXPECT_TRUE(throws([&] { count_into(1, nullptr, global_ptr_to(largest)); }, APSE_ERR_INVALID,
                       {"null"}));
  });
}

TEST_F(Reductions, IntoDoesNotWaitButTheCpuWaitsForItsTarget) {
  SKIP_UNLESS_STREAMS_OVERLAP();
  array<Count> total(1);
  array<max<Index>> largest(1);
  on(gpu(), [&] {
    const Gate gate = new_gate();
    gate.hold(here());
    count_into(100'000, global_ptr_to(total), global_ptr_to(largest));
    expect_to_wait_for(gate, [&] { EXPECT_EQ(total[0].value(), 100'000); });
  });
}

TEST_F(Reductions, NeedNoRoomInTheUsersPoolsAndOnceWarmNoneFromTheDriver) {
  restart_with_limits(2 * MiB);
  const array<Index> full = array_on(host, 2 * MiB / sizeof(Index), 0);
  on(gpu(), [&] {
    Count count;
    max<Index> largest;
    forall(100'000, with(count, largest), CountAndLargest{});
    probe.reset_counts();
    for (int i = 0; i < 9; ++i) forall(100'000, with(count, largest), CountAndLargest{});
    EXPECT_EQ(count.value(), 1'000'000);
    EXPECT_EQ(probe.count(Call::launch), 9U);
    EXPECT_EQ(probe.driver_allocations() + probe.count(Call::copy), 0U);
  });
}

}  // namespace
}  // namespace apse::test
