// Global views, and the loops that use them. Every locale runs every test.
#include "tests/arrays/global_view_test.hpp"

#include "tests/arrays/internals.hpp"

namespace apse::test::global {

TEST_F(GlobalViews, AKernelReachesAnyElement) {
  const dist::domain<1> points = dist::block(5, all_gpus());
  const Array a = numbered(dist::cyclic(5, all_gpus()));
  Array b(points);
  take(points, b.global(), a.global(), 4, -1);
  EXPECT_EQ(contents(b), (Numbers{4, 3, 2, 1, 0}));
}

void turn_axes(const dist::domain<3>& points, dist::global_view<Index, 3> to,
               dist::global_view<const Index, 3> from) {
  forall(points, [=] {
    return [=] APSE_KERNEL(Index i, Index j, Index k) { to(k, i, j) = from(i, j, k); };
  });
}

TEST_F(GlobalViews, ThoseOfThreeDimensionsReachAnyElementToo) {
  const dist::domain<3> points = dist::block(domain<3>{2, 3, 2}, all_gpus());
  dist::array<Index, 3> a(points, uninitialized);
  a = slice_of(Serial<3>{points.indices(), 0});
  const domain<3> turned{2, 2, 3};
  for (const dist::domain<3>& layout :
       {dist::block(turned, all_gpus()), dist::cyclic(turned, all_gpus())}) {
    dist::array<Index, 3> b(layout);
    turn_axes(points, b.global(), a.global());
    EXPECT_EQ(contents(b), (Numbers{0, 2, 4, 6, 8, 10, 1, 3, 5, 7, 9, 11}));
  }
}

struct Pair {
  int low;
  float high;
};

void use_references(const dist::domain<1>& one, Out v, dist::global_view<Pair> pairs) {
  forall(one, [=] {
    return [=] APSE_KERNEL(Index) {
      v[0] = v[1];
      v[1] += v[2];
      v[v[2]] *= 10;
      v[3] = v[4] = v[4]++ + 1;
      v[5] = v.owner(5).sublocale() + v.domain()[0].last();
      pairs[0] = Pair{1, 2};
      pairs[1] = pairs[0];
    };
  });
}

TEST_F(GlobalViews, AReferenceActsOnTheElement) {
  const dist::domain<1> points = dist::cyclic(6, all_gpus());
  Array a = numbered(points);
  dist::array<Pair> pairs(dist::block(2, all_gpus()));
  use_references(dist::block(1, {here().gpu(0)}), a.global(), pairs.global());
  EXPECT_EQ(contents(a), (Numbers{1, 3, 20, 5, 5, points.owner(5).sublocale() + 6}));
  EXPECT_EQ(pairs.get({1}).high, 2);
}

void update_reals(const dist::domain<1>& points, dist::global_view<double> v, Out tickets) {
  forall(points, [=] {
    return [=] APSE_KERNEL(Index i) {
      const auto x = static_cast<double>(i);
      v.atomic(0).add(x / 2);
      v.atomic(1).min(-x);
      v.atomic(2).max(x);
      if (v.atomic(3).compare_exchange(0.0, 7.0) == 0) tickets.atomic(0).add(1000);
      tickets.atomic(0).add(tickets.atomic(1).fetch_add(1));
    };
  });
}

TEST_F(GlobalViews, AtomicsFromAllPlacesAreAtomicWithEachOther) {
  const std::vector<place> gpus = all_gpus();
  for (const dist::domain<1>& layout : {dist::cyclic(4, gpus), dist::replicated(4, gpus)}) {
    dist::array<double> reals(layout);
    Array tickets(layout);
    update_reals(dist::block(40, gpus), reals.global(), tickets.global());
    EXPECT_EQ(contents(reals), (std::vector<double>{390, -39, 39, 7}));
    EXPECT_EQ(contents(tickets), (Numbers{1780, 40, 0, 0}));
    if (layout.distribution() != dist::distribution::replicated) continue;
    EXPECT_EQ(contents(std::as_const(reals).part(gpus.size() - 1)), contents(reals));
  }
}

TEST_F(GlobalViews, HostsUseThemInLoopsAndOutside) {
  const dist::domain<1> points = dist::block(6, {here(), here()});
  Array on_host(points);
  count_into(dist::cyclic(60, {here(), here()}), on_host.global());
  EXPECT_EQ(contents(on_host), Numbers(6, 10));

  Array anywhere(dist::cyclic(3));
  const Out v = anywhere.global();
  v[0] = on_host.global()[5];
  forall(4, [=](Index) { v.atomic(2).add(3); });
  EXPECT_EQ(contents(anywhere), (Numbers{10, 0, 12}));
}

TEST_F(GlobalViews, AnIndexOutsideHaltsAndIsNamed) {
  const dist::domain<1> points = dist::block(8, all_gpus());
  Array a(points);
  Array b(points);
  const auto overrun = [&](In from) {
    take(points, b.global(), from, 1, 1);
    fence();
  };
  EXPECT_TRUE(throws([&] { overrun(a.global()); }, APSE_ERR_HALT, {"index 8", "[0, 8)"}));
  EXPECT_TRUE(throws(
      [&] {
        overrun(a[range{2, 8}].global());
      },
      APSE_ERR_HALT, {"global view", "[2, 8)"}));
}

void use_in_a_local_loop(Out v) {
  forall(1, [=] APSE_KERNEL(Index) { v[0] = 1; });
}

TEST_F(GlobalViews, AViewOfNoElementsHalts) {
  const dist::domain<1> points = dist::block(2, {here().gpu(0)});
  Array a(points);
  const auto read = [&] {
    take(points, a.global(), In{}, 0, 1);
    fence();
  };
  EXPECT_TRUE(throws(read, APSE_ERR_HALT, {"global view"}));
}

TEST_F(GlobalViews, ALocalKernelIsToldThatItCannotUseOne) {
  Array a(dist::block(4));
  EXPECT_TRUE(throws([&] { on(here().gpu(0), [&] { use_in_a_local_loop(a.global()); }); },
                     APSE_ERR_HALT, {"distributed domain"}));
  const Out v = a.global();
  EXPECT_TRUE(throws([&] { on(all_gpus().back(), [=] { use_in_a_local_loop(v); }); }, APSE_ERR_HALT,
                     {"distributed domain"}));
}

TEST_F(GlobalViews, AViewFollowsItsElementsUntilTheyAreFreed) {
  const dist::domain<1> points = dist::block(4, all_gpus());
  Array a(points, 1);
  Array b(points, 2);
  Array c(points);
  const In ones = a.global();
  a.swap(b);
  take(points, c.global(), ones, 0, 1);
  b = {};
  EXPECT_TRUE(throws([&] { take(points, c.global(), ones, 0, 1, 5); }, APSE_ERR_INVALID,
                     {"global view", "freed"}));
  EXPECT_EQ(contents(c), Numbers(4, 1));
}

TEST_F(GlobalViews, AGraphTakesALoopOnlyIfItsElementsAreOnThisLocale) {
  if (locale_count() == 1) GTEST_SKIP() << "there is one locale";
  const place next{(here().locale() + 1) % locale_count(), 0};
  const dist::domain<1> points = dist::block(4, {here().gpu(0), next});
  Array a(points);
  const dist::domain<1> own = points[range{2}];
  EXPECT_TRUE(throws([&] { graph{[&] { count_into(own, a.global()); }}; }, APSE_ERR_STATE,
                     {"another locale"}));
  graph{[&] { count_into(own, a[range{2}].global()); }}.replay();
  EXPECT_EQ(contents(a), (Numbers{1, 1, 0, 0}));
}

/// Its closure is too large to be a kernel's parameter.
void add_from_table(const dist::domain<1>& points, Out v, Index amount) {
  std::array<Index, 600> table{};
  table.fill(amount);
  forall(points, [=] {
    return [=] APSE_KERNEL(Index i) { v[i] += reinterpret_cast<const Index*>(&table)[i]; };
  });
}

TEST_F(GlobalViews, LargeClosuresKeepTheirValuesAndTheirBuffers) {
  const dist::domain<1> points = dist::block(3, own_gpus_thrice());
  Array a(points);
  const auto rounds = [&] {
    for (const Index amount : range{100}) add_from_table(points, a.global(), amount);
    fence();
  };
  rounds();
  rounds();
  probe.reset_counts();
  for (const Index amount : range{100}) {
    add_from_table(points, a.global(), amount);
    fence();
  }
  EXPECT_EQ(probe.driver_allocations(), 0U);
  graph{[&] { add_from_table(points, a.global(), 150); }}.replay();
  EXPECT_EQ(contents(a), Numbers(3, 15'000));
}

TEST_F(GlobalViews, ArraysMayGoWhileAnyTasksLoopsAreQueued) {
  SKIP_UNLESS_STREAMS_OVERLAP();
  const dist::domain<1> points = dist::block(3000, own_gpus_thrice());
  Array result(points);
  Array source(points, 7);
  take(points, result.global(), source.global(), 0, 1);  // The tables are made.
  const Gate gate = new_gate();
  gate.hold(here().gpu(0));
  take(points, result.global(), source.global(), 2999, -1, 1);
  as_another_task([&] {
    source = {};
    const Array reuse(points, -1);
  });
  gate.open();
  EXPECT_EQ(reduce(op::min, result), 8);
}

void sum_into(const dist::domain<1>& points, In from, dist::scalar<sum<Index>>& total,
              dist::scalar<max<Index>>& most) {
  forall(points, into(total, most), [=] {
    return [=] APSE_KERNEL(Index i, sum<Index> & s, max<Index> & m) {
      s += from[i];
      m.take(from[i]);
    };
  });
}

void subtract(const dist::domain<1>& points, Out v, dist::scalar_view<max<Index>> most) {
  forall(points, [=] { return [=] APSE_KERNEL(Index i) { v[i] -= most.value() - 9; }; });
}

TEST_F(GlobalViews, AReductionStaysOnTheGpusForLaterLoops) {
  const dist::domain<1> points = dist::block(100, all_gpus());
  Array a = numbered(points);
  dist::scalar<sum<Index>> total{points};
  dist::scalar<max<Index>> most{points};
  sum_into(points, a.global(), total, most);
  subtract(points, a.global(), most.global());
  EXPECT_EQ(total.value(), 4950);
  EXPECT_EQ(a.get({99}), 9);
  sum_into(points[range{0}], a.global(), total, most);
  EXPECT_EQ(total.value(), 0);
}

TEST_F(GlobalViews, AHundredStepsMakeNoWaitAndNoAllocation) {
  const dist::domain<1> points = dist::block(999, own_gpus_thrice());
  Array a = numbered(points);
  Array b(points);
  dist::scalar<sum<Index>> total{points};
  dist::scalar<max<Index>> most{points};
  const auto steps = [&](int count) {
    for (int step = 0; step < count; ++step) {
      take(points, b.global(), a.global(), 998, -1, 1);
      a.swap(b);
      sum_into(points, a.global(), total, most);
    }
  };
  const auto waits = [] {
    std::uint64_t all = counters(here()).waits;
    for (const place each : here().gpus()) all += counters(each).waits;
    return all;
  };
  steps(2);
  fence();
  const std::uint64_t before = waits();
  probe.reset_counts();
  steps(100);
  EXPECT_EQ(waits(), before);
  EXPECT_EQ(probe.count(Call::wait_stream) + probe.count(Call::wait_event), 0U);
  EXPECT_EQ(probe.driver_allocations(), 0U);
  EXPECT_EQ(probe.count(Call::copy), 0U);
  EXPECT_EQ(most.value(), 998 + 102);
}

TEST_F(GlobalViews, ReductionsIntoAScalarRunAheadOfTheGpusInOneBlock) {
  SKIP_UNLESS_STREAMS_OVERLAP();
  const dist::domain<1> points = dist::block(9, own_gpus_thrice());
  const Array a(points, 1);
  dist::scalar<sum<Index>> total{points};
  for (int step = 0; step < 5; ++step) reduce(a, into(total));
  const auto pending = [] { return pool_stats(here()).pending_bytes; };
  const Gate gate = new_gate();
  gate.hold(here().gpu(0));
  reduce(a, into(total));
  const std::uint64_t before = pending();
  for (int step = 0; step < 20; ++step) reduce(a, into(total));
  EXPECT_LE(pending(), before);
  gate.open();
  EXPECT_EQ(total.value(), 9);
}

/// Each part says that it has begun, and looks for a while whether the next has too.
void meet(const dist::domain<1>& points, Out begun, Out has_met) {
  forall(points, [=] {
    return [=] APSE_KERNEL(Index i) {
      begun.atomic(i).add(1);
      for (int tries = 0; tries < 200'000'000 && has_met[i] == 0; ++tries)
        has_met[i] = begun.atomic(1 - i).fetch_add(0);
    };
  });
}

TEST_F(GlobalViews, PartsRunSideBySide) {
  if (here().gpu_count() < 2) GTEST_SKIP() << "it needs two GPUs";
  SKIP_UNLESS_STREAMS_OVERLAP();
  const dist::domain<1> points = dist::block(2, {here().gpu(0), here().gpu(1)});
  Array begun(points);
  Array has_met(points);
  meet(points, begun.global(), has_met.global());
  EXPECT_EQ(contents(has_met), Numbers(2, 1));
}

TEST_F(GlobalViews, ALoopSendsOneMessageOfOneSizeHoweverManyPartsThereAre) {
  if (locale_count() == 1 || !maps_other_locales()) GTEST_SKIP() << "no other locale is mapped";
  barrier();
  const auto traffic = [&](std::size_t parts) {
    const dist::domain<1> points = dist::block(100, std::vector(parts, all_gpus().front()));
    Array a(points);
    take(points, a.global(), a.global(), 0, 1);
    const std::pair before = requests_sent();
    for (int loop = 0; loop < 10; ++loop) take(points.interior(0), a.global(), a.global(), 0, 1, 1);
    fence();
    const std::pair after = requests_sent();
    return std::pair{after.first - before.first, after.second - before.second};
  };
  if (here().locale() == 1) {
    const std::pair few = traffic(2);
    EXPECT_EQ(few.first, 10U);
    EXPECT_EQ(traffic(50), few);
  }
  barrier();
}

}  // namespace apse::test::global
