// Loops on several ranks that return before they have run. Every locale runs every test.
#include "tests/arrays/global_view_test.hpp"
#include "tests/arrays/internals.hpp"

namespace apse::test::global {

void count_unless_on(int locale, const dist::domain<1>& points, Out counts) {
  forall(points, [=] {
    if (here().locale() == locale) throw error{APSE_ERR_LIMIT, "not here"};
    return [=] APSE_KERNEL(Index i) { counts[i] += 1; };
  });
}

class QueuedRanks : public RuntimeTest {
 protected:
  void SetUp() override {
    restart({}, never_search_for_deadlocks);
    if (locale_count() == 1) GTEST_SKIP() << "there is one locale";
    barrier();
  }

  /// On the last rank, on the first, or on all together. The others only serve.
  template <class Body>
  static void in_each_style(const Body& body) {
    const dist::domain<1> points = dist::block(kSize);
    for (const int caller : {locale_count() - 1, 0}) {
      SCOPED_TRACE("from locale " + std::to_string(caller));
      if (here().locale() == caller) body(points);
      barrier();
    }
    SCOPED_TRACE("collectively");
    body(dist::collective(points));
  }

  static std::uint64_t own_waits() {
    std::uint64_t all = counters(here()).waits;
    for (const place each : here().gpus()) all += counters(each).waits;
    return all;
  }

  static constexpr Index kSize = 99;
};

TEST_F(QueuedRanks, AHundredStepsOnANodeMakeNoWaitNoAllocationAndNoCall) {
  if (!maps_other_locales()) GTEST_SKIP() << "no other locale is mapped";
  const auto measure = [&](const dist::domain<1>& points) {
    Array a = numbered(points);
    Array b(points);
    dist::scalar<sum<Index>> total{points};
    const auto steps = [&](int count) {
      for (int step = 0; step < count; ++step) {
        take(points, b.global(), a.global(), kSize - 1, -1, 1);
        reduce(b, into(total));
        a = b + total - total;
      }
    };
    steps(40);
    fence();
    if (points.is_collective()) barrier();
    const std::uint64_t waits = own_waits();
    const std::pair calls = requests_sent();
    probe.reset_counts();
    steps(100);
    EXPECT_EQ(requests_sent(), calls);
    EXPECT_EQ(probe.count(Call::wait_stream), 0U);
    EXPECT_EQ(probe.driver_allocations(), 0U);
    EXPECT_EQ(own_waits(), waits);
    if (points.is_collective()) barrier();
    EXPECT_EQ(total.value(), kSize * (kSize - 1) / 2 + 140 * kSize);
    EXPECT_EQ(contents(a[range{2}]), (Numbers{140, 141}));
  };
  if (here().locale() == 0) measure(dist::block(kSize));
  barrier();
  measure(dist::collective(dist::block(kSize)));
}

TEST_F(QueuedRanks, ALoopThatHasRunBeforeReturnsWhileItsGpuIsHeld) {
  SKIP_UNLESS_STREAMS_OVERLAP();
  in_each_style([&](const dist::domain<1>& points) {
    if (points.is_collective() && !maps_other_locales()) return;
    Array a = numbered(points);
    Array b(points);
    const auto there_and_back = [&] {
      take(points, b.global(), a.global(), kSize - 1, -1, 1);
      take(points, a.global(), b.global(), kSize - 1, -1, 1);
    };
    there_and_back();
    there_and_back();
    fence();
    const Gate gate = new_gate();
    gate.hold(here().gpu(0));
    there_and_back();
    there_and_back();
    expect_to_wait_for(gate, [&] { EXPECT_EQ(a.get({kSize - 1}), kSize - 1 + 8); });
  });
}

TEST_F(QueuedRanks, ALoopIsInOrderWithTheTasksOtherOperations) {
  in_each_style([](const dist::domain<1>& points) {
    Array a(points);
    Array b(points);
    const bool writes = !points.is_collective() || here().locale() == 1;
    for (const Index round : range{1, 30}) {
      if (writes) a.put({round * 7 % kSize}, round);
      take(points, b.global(), a.global(), kSize - 1, -1);
      if (writes) a.put({round * 7 % kSize}, 0);
      const array<Index> seen = b[all];
      ASSERT_EQ(seen[kSize - 1 - round * 7 % kSize], round);
      ASSERT_EQ(reduce(op::sum, seen), round);
    }
  });
}

TEST_F(QueuedRanks, ArraysMayBeDestroyedWhileTheirLoopsAreQueued) {
  in_each_style([](const dist::domain<1>& points) {
    Array result(points);
    for (const Index round : range{5}) {
      {
        const Array step(points, round);
        for (int again = 0; again < 4; ++again) result += step;
      }
      const Array reuse(points, -1000);
    }
    EXPECT_EQ(contents(result), Numbers(kSize, 40));
  });
}

TEST_F(QueuedRanks, AHaltOnEitherRankComesOnceAtTheNextWait) {
  const dist::domain<1> points = dist::block(kSize);
  for (const int caller : {0, 1}) {
    const place other = all_hosts()[1 - static_cast<std::size_t>(caller)];
    const int far_part = other.locale() * here().gpu_count();
    const range far = points.parts()[static_cast<std::size_t>(far_part)].indices[0];
    const auto read_from = [&](Array& to, const Array& from, Index first) {
      take(points[far], to.global(), from.global(), first - far.first(), 1);
      fence();
    };
    if (here().locale() == caller) {
      const Array a = numbered(points);
      Array b(points);
      for (int round = 0; round < 3; ++round) {
        read_from(b, a, round);
        EXPECT_TRUE(throws([&] { read_from(b, a, -1); }, APSE_ERR_HALT,
                           {"on locale " + std::to_string(other.locale()), "index -1"}));
      }
      // Only the first point strays, or only the last.
      for (const Index first : {-1, 1}) {
        const auto stray = [&] {
          take(points, b.global(), a.global(), first, 1);
          fence();
        };
        for (int round = 0; round < 2; ++round)
          EXPECT_TRUE(throws(stray, APSE_ERR_HALT, {"index"}));
        take(points, b.global(), a.global(), 0, 1);
      }
      read_from(b, a, 5);
      EXPECT_EQ(b.get({far.first()}), 5);
    }
    barrier();
  }
}

TEST_F(QueuedRanks, AHaltInACollectiveLoopComesOnceOnEveryRank) {
  const dist::domain<1> points = dist::collective(dist::block(kSize));
  const Array a = numbered(points);
  Array b(points);
  for (int round = 0; round < 3; ++round) {
    const auto stray = [&] {
      take(points, b.global(), a.global(), 1, 1);
      fence();
    };
    EXPECT_TRUE(
        throws(stray, APSE_ERR_HALT, {"index 99", "locale " + std::to_string(locale_count() - 1)}));
    for (int again = 0; again < round; ++again) take(points, b.global(), a.global(), 0, 1, 1);
    fence();
  }
  EXPECT_EQ(b.get({0}), 1);
}

void add_first_of(const dist::domain<1>& points, Out sums, slice<const Index> table) {
  forall(points, [=] {
    const array<Index> copy = on(here().host(), [&] { return array<Index>{table}; });
    const Index first = copy[0];
    return [=] APSE_KERNEL(Index i) { sums[i] += first; };
  });
}

TEST_F(QueuedRanks, ALoopThatHoldsALocalSliceSeesItAsItWasAtTheCall) {
  in_each_style([](const dist::domain<1>& points) {
    Array sums(points);
    array<Index> table(1);
    for (const Index k : range{21}) {
      table[0] = k;
      add_first_of(points, sums.global(), table[apse::all]);
    }
    EXPECT_EQ(contents(sums), Numbers(kSize, 210));
  });
}

TEST_F(QueuedRanks, ManyDomainsMayTakeTurns) {
  in_each_style([](const dist::domain<1>& points) {
    Array counts(points);
    for (int round = 0; round < 3; ++round) {
      for (const Index first : range{90})
        count_unless_on(-1, points[range{first, kSize}], counts.global());
    }
    EXPECT_EQ(counts.get({kSize - 1}), 270);
  });
}

TEST_F(QueuedRanks, ARankWhoseBodyThrowsFailsTheLoopOnAll) {
  const dist::domain<1> points = dist::collective(dist::block(kSize));
  Array a(points);
  const auto count = [&](int failing) { count_unless_on(failing, points, a.global()); };
  count(-1);
  EXPECT_TRUE(throws([&] { count(1); }, APSE_ERR_LIMIT, {"not here"}));
  a.fill(0);
  count(-1);
  EXPECT_EQ(reduce(op::sum, a), kSize);
}

TEST_F(QueuedRanks, ARequestForManyLocalesGoesThroughATree) {
  if (locale_count() < 4) GTEST_SKIP() << "it needs four locales";
  set_fan_out(2);
  if (here().locale() == 1) {
    const dist::domain<1> points = dist::block(kSize);
    const Array a = numbered(points);
    Array b(points);
    b = a + 1;
    fence();
    const std::uint64_t before = requests_sent().first;
    EXPECT_EQ(reduce(op::sum, b * a), (kSize - 1) * kSize * (kSize + 1) / 3);
    EXPECT_EQ(requests_sent().first - before, 2U);
    EXPECT_TRUE(throws([&] { count_unless_on(2, points, b.global()); }, APSE_ERR_LIMIT,
                       {": on locale 2: not here"}));
  }
  barrier();
}

TEST_F(QueuedRanks, ManyLocalesAskNothingAboutANewArrayOrLayout) {
  if (locale_count() < 4) GTEST_SKIP() << "it needs four locales";
  if (maps_other_locales()) GTEST_SKIP() << "to map a part, a locale has to ask its owner";
  set_fan_out(2);
  barrier();
  const std::uint64_t before = requests_sent().first;
  barrier();
  if (here().locale() == 0) {
    Array a(dist::block(kSize));
    take(a.distributed_domain()[range{1, kSize}], a.global(), a.global(), 0, 1, 1);
    EXPECT_EQ(reduce(op::sum, a), kSize - 1);
  }
  barrier();
  // The tree's leaves pass nothing on.
  if (here().locale() == locale_count() - 1) {
    EXPECT_EQ(requests_sent().first, before);
  }
}

}  // namespace apse::test::global
