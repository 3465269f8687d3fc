// Loops that reduce.
#include <bit>
#include <cmath>
#include <limits>
#include <random>
#include <set>

#include "tests/kernels/kernel_test.hpp"
#include "tests/support/kernels.hpp"

namespace apse::test {
namespace {

using Reductions = KernelTest;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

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

struct TakeRemainders {
  APSE_KERNEL void operator()(Index i, Index j, minloc<int, 2>& least, maxloc<int, 2>& most) const {
    if (i > 2) least.take(static_cast<int>((i * 31 + j) % 977), i, j);
    most.take(static_cast<int>(i / 1002), i, j);
  }
};

// A GPU's thread gives four points at a time to such reducers, and then the rest.
TEST_F(Reductions, LocationsAloneFindTheFirstOfManyTies) {
  everywhere([] {
    minloc<int, 2> least;
    maxloc<int, 2> most;
    forall(domain{1003, 200}, tuning{.iterations_per_thread = 7}, with(least, most),
           TakeRemainders{});
    EXPECT_EQ(least.location(), (point<2>{26, 171}));
    EXPECT_EQ(most.location(), (point<2>{1002, 0}));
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

TEST_F(Reductions, ReportAPutThatTheDriverRefusedHoweverSoonTheyEnd) {
  array<Index> values = array_on(gpu(), 10, 1);
  on(gpu(), [&] {
    for (int round = 0; round < 100; ++round) {
      probe.fail_next(Call::copy);
      global_ptr_to(values).put(2);
      EXPECT_THROW(sum_by_loop(values.view()), error);
    }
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
