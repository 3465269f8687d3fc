// Distributed loops in graphs and batches. Every locale runs every test.
#include <array>
#include <functional>
#include <utility>
#include <vector>

#include "tests/arrays/global_view_test.hpp"

namespace apse::test::global {

class GlobalGraphs : public RuntimeTest {
 protected:
  void SetUp() override {
    probe.play_graphs();
    RuntimeTest::SetUp();
    if (here().gpu_count() < 3) GTEST_SKIP() << "it needs three GPUs";
  }
};

/// Each step reverses the elements and adds 1.
struct Steps {
  explicit Steps(dist::domain<1> all) : points{std::move(all)}, a{numbered(points)}, b(points) {}

  void operator()(int count) {
    for (int step = 0; step < count; ++step) {
      take(points, b.global(), a.global(), 29, -1, 1);
      a.swap(b);
    }
  }

  dist::domain<1> points;
  Array a;
  Array b;
};

TEST_F(GlobalGraphs, ALoopThatRecursBecomesOneGraphLaunch) {
  Steps steps{dist::block(30, own_gpus_thrice())};
  steps(6);
  fence();
  probe.reset_counts();
  const std::uint64_t launches = counters(here().gpu(2)).launches;
  steps(8);
  EXPECT_EQ(probe.count(Call::launch_graph), 8U);
  EXPECT_EQ(probe.count(Call::launch) + probe.count(Call::follow) + probe.count(Call::record), 0U);
  EXPECT_EQ(counters(here().gpu(2)).launches - launches, 8U);
  EXPECT_EQ(contents(steps.a[range{2}]), (Numbers{14, 15}));
}

TEST_F(GlobalGraphs, LoopsThatComeBackToBackShareALaunch) {
  for (const std::vector<place>& gpus : {own_gpus_thrice(), std::vector{here().gpu(1)}}) {
    Steps steps{dist::block(30, gpus)};
    fence();
    steps(48);
    fence();
    probe.reset_counts();
    const std::uint64_t launches = counters(gpus.back()).launches;
    steps(8 + 11 * 8 + 4);
    const unsigned plain = gpus.size() == 1 ? 8 : 0;  // A lone kernel needs no graph.
    EXPECT_EQ(probe.count(Call::launch), plain);
    EXPECT_EQ(probe.count(Call::launch_graph), 8U + 11U - plain);
    EXPECT_EQ(probe.count(Call::follow) + probe.count(Call::record), 0U);
    EXPECT_EQ(counters(gpus.back()).launches - launches, 100U);
    EXPECT_EQ(contents(steps.a[range{2}]), (Numbers{148, 149}));
  }
}

TEST_F(GlobalGraphs, ALoopBehindAWaitOrOtherWorkIsLaunchedAtOnce) {
  const place gpu = here().gpu(0);
  Steps steps{dist::block(30, std::vector{gpu})};
  array<Index> other = on(gpu, [] { return array<Index>(9, 0); });
  const std::array<std::function<void()>, 2> interruptions{fence, [&] { other.fill(1); }};
  for (const auto& interrupt : interruptions) {
    steps(11);
    interrupt();
    probe.reset_counts();
    steps(1);
    EXPECT_EQ(probe.count(Call::launch), 1U);
  }
  EXPECT_EQ(contents(steps.a[range{2}]), (Numbers{24, 25}));
}

TEST_F(GlobalGraphs, ArraysMayBeFreedWhileTheirLoopsWaitToShareALaunch) {
  const dist::domain<1> points = dist::block(30, own_gpus_thrice());
  Steps{points}(11);
  const Array first(points, -1);
  const Array second(points, -1);
  EXPECT_EQ(contents(first), Numbers(30, -1));
  EXPECT_EQ(contents(second), Numbers(30, -1));
}

TEST_F(GlobalGraphs, AKernelThatALonePartCannotLaunchFailsItsOwnLoop) {
  Steps steps{dist::block(30, std::vector{here().gpu(0)})};
  probe.fail_next(Call::launch);
  EXPECT_TRUE(throws([&] { steps(1); }, APSE_ERR_BACKEND, {"kernel"}));
  steps(2);
  EXPECT_EQ(contents(steps.a[range{2}]), (Numbers{2, 3}));
}

void take_from_the_left(Array& from, Array& to) {
  forall(to.distributed_domain(), views(with_halo(from), to),
         [](view<const Index> in, view<Index> out) {
           return [=] APSE_KERNEL(Index i) { out[i] = in[i - 1]; };
         });
}

TEST_F(GlobalGraphs, ShortHalosGoIntoTheGraphOfTheirLoop) {
  const dist::domain<1> points = dist::block(30, own_gpus_thrice());
  Array a(points, dist::halo{1}.periodic());
  Array b(points, dist::halo{1}.periodic());
  const Array numbers = numbered(points);
  a = numbers;
  const auto steps = [&](int count) {
    for (int step = 0; step < count; ++step) {
      take_from_the_left(a, b);
      a.swap(b);
    }
  };
  steps(8);
  probe.reset_counts();
  steps(13);
  EXPECT_EQ(probe.count(Call::launch_graph), 13U);
  EXPECT_EQ(probe.count(Call::launch) + probe.count(Call::copy) + probe.count(Call::follow), 0U);
  EXPECT_EQ(contents(a[range{19, 23}]), (Numbers{28, 29, 0, 1}));
}

TEST_F(GlobalGraphs, AnAssignmentOrAnExchangeThatRecursIsOneLaunchOfAKernelForEachPart) {
  const domain<2> whole{6, 9};
  dist::array<Index, 2> rows(dist::block(whole, own_gpus_thrice(), {3, 1}));
  dist::array<Index, 2> columns(dist::block(whole, own_gpus_thrice(), {1, 3}),
                                dist::halo{1}.periodic());
  rows = slice_of(Serial<2>{whole, 0});
  const auto steps = [&](int count) {
    probe.reset_counts();
    for (int step = 0; step < count; ++step) {
      columns = rows;
      columns.exchange_halos();
    }
  };
  steps(1);
  EXPECT_EQ(probe.count(Call::launch), 2 * 3U);
  steps(5);
  steps(10);
  EXPECT_EQ(probe.count(Call::launch_graph), 2 * 10U);
  EXPECT_EQ(probe.count(Call::launch) + probe.count(Call::copy) + probe.count(Call::follow), 0U);
  EXPECT_EQ(contents(columns.part(0).select(-1, apse::all)), (Numbers{53, 45, 46, 47, 48}));
}

TEST_F(GlobalGraphs, TheLoopsOfABatchShareOneLaunch) {
  const dist::domain<1> points = dist::block(30, own_gpus_thrice());
  Array a = numbered(points);
  Array b(points);
  const auto there_and_back = [&] {
    take(points, b.global(), a.global(), 29, -1, 1);
    take(points, a.global(), b.global(), 29, -1, 1);
  };
  for (int round = 0; round < 4; ++round) batch(there_and_back);
  probe.reset_counts();
  for (int round = 0; round < 10; ++round) batch(there_and_back);
  EXPECT_EQ(probe.count(Call::launch_graph), 10U);
  EXPECT_EQ(contents(a[range{2}]), (Numbers{28, 29}));
}

TEST_F(GlobalViews, RecordedLoopsOutliveTheirArrays) {
  const dist::domain<1> points = dist::block(6, own_gpus_thrice());
  Array result(points);
  graph recorded;
  {
    Array step(points, 3);
    recorded.record([&] {
      count_into(points, step.global());
      take(points, result.global(), step.global(), 5, -1);
    });
  }
  const Array reuse(points, -1);
  recorded.replay();
  recorded.replay();
  EXPECT_EQ(contents(result), Numbers(6, 5));
}

TEST_F(GlobalViews, HalosAssignmentsAndScalarsCanBeRecordedAndBatched) {
  const dist::domain<1> points = dist::block(7, own_gpus_thrice());
  const auto run = [&](const auto& how) {
    Array u(points, 0, dist::halo{1}.periodic());
    Array v(points);
    Array dealt(dist::cyclic(7, own_gpus_thrice()));
    dist::scalar<sum<Index>> total{points};
    dist::scalar<max<Index>> most{points};
    u.put({0}, 1);
    how([&] {
      add_neighbours(points, v, with_halo(u));
      dealt = v;
      dealt[range{7}.by(3)].fill(2);
      sum_into(points, dealt.global(), total, most);
      subtract(points, dealt.global(), most.global());
      u = dealt;
      u.exchange_halos();
    });
    add_neighbours(points, v, u);
    return contents(v);
  };
  const auto thrice = [](const auto& step) {
    for (int round = 0; round < 3; ++round) step();
  };
  const Numbers expected = run(thrice);
  EXPECT_EQ(run([&](const auto& step) { batch([&] { thrice(step); }); }), expected);
  const auto replayed = [&](const auto& step) {
    graph recorded{step};
    thrice([&] { recorded.replay(); });
  };
  EXPECT_EQ(run(replayed), expected);
}

}  // namespace apse::test::global
