// An array that is lent to a begin_on is used in program order, and outlives the branch.
#include <apse/atomic.hpp>
#include <apse/future.hpp>

#include <atomic>
#include <functional>
#include <thread>
#include <utility>
#include <vector>

#include "runtime/hooks/activity.hpp"
#include "runtime/process/runtime.hpp"
#include "tests/arrays/contents.hpp"
#include "tests/remote/remote_test.hpp"
#include "tests/support/kernels.hpp"

namespace apse::test {
namespace {

using Lent = array<std::int64_t>;

/// The bodies of branches wait on the next locale until this one lets them go.
class LentToABranch : public RemoteTest {
 protected:
  void SetUp() override {
    RemoteTest::SetUp();
    releases = 0;
    barrier();
  }

  /// Within a locale a body runs on its caller's thread, so nobody could release it.
  static void await_release(int count = 1) {
    while (locale_count() > 1 && releases < count) std::this_thread::yield();
  }
  static void release() {
    on(there(), [] { ++releases; });
  }
  static place there() { return host_of(next_locale()); }
  static place own_gpu() { return here().gpu(0); }

  /// Releases the body only once `use` is waiting, or has wrongly gone ahead.
  static void race_with(const std::function<void()>& use) {
    std::atomic<bool> has_ended{false};
    const std::int64_t running = impl::Activity::now().threads;
    std::thread releaser{[&] {
      while (!has_ended && impl::Activity::now().threads >= running) std::this_thread::yield();
      release();
    }};
    EXPECT_NO_THROW(use());
    has_ended = true;
    releaser.join();
    fence();
  }

  static inline std::atomic<int> releases{0};
};

TEST_F(LentToABranch, TheBodyReadsWhatTheCallerHadAtTheCall) {
  const Lent nines(4, 9);
  const std::vector<std::pair<place, std::function<void(Lent&)>>> changes{
      {here(), [](Lent& a) { a[1] = 9; }},
      {here(), [](Lent& a) { a[all](1) = 9; }},
      {here(), [](Lent& a) { coforall(1, [&](std::int64_t) { a.fill(9); }); }},
      {here(), [](Lent& a) { inclusive_scan(op::sum, a, a); }},
      {own_gpu(), [&](Lent& a) { a = nines; }},
      {own_gpu(), [](Lent& a) { on(own_gpu(), [&] { add_to_each(a.view(), 8); }); }},
      {own_gpu(), [](Lent& a) { on(own_gpu(), [&] { add_to_each(a[range{2}].view(), 8); }); }},
      {gpu_of(next_locale()), [](Lent& a) { a[range{4}.by(2)].fill(9); }},
      {gpu_of(next_locale()), [](Lent& a) { inclusive_scan(op::sum, a, a); }}};
  int round = 0;
  for (const auto& each : changes) {
    SCOPED_TRACE(++round);
    Lent in = on(each.first, [] { return Lent(4, 1); });
    Lent out(4, 0);
    begin_on(
        there(),
        [round](const Lent& from, Lent& to) {
          await_release(round);
          to = from;
          fence();
        },
        in, out);
    race_with([&] { each.second(in); });
    EXPECT_EQ(contents(out), Numbers(4, 1));
    EXPECT_NE(contents(in), Numbers(4, 1));
  }
}

TEST_F(LentToABranch, TheCallerReadsWhatTheBodyWrites) {
  Lent out(4, 0);
  begin_on(there(), [part = out[range{2, 4}], home = here()] {
    await_release();
    on(home, [part] { part.fill(5); });
  });
  race_with([&] { EXPECT_EQ(std::as_const(out)[3], 5); });
}

TEST_F(LentToABranch, TheHelpersOfItsOwnHostLoopsDoNotWaitForIt) {
  restart([](apse_config& config) { config.host_threads = 2; });
  const auto fill_on_two_threads = [](Lent& at_home) {
    std::atomic<int> arrived{0};
    forall(2, [&](std::int64_t i) {
      for (++arrived; arrived < 2;) std::this_thread::yield();
      at_home[i] = 5;
    });
  };
  Lent out(2, 0);
  begin_on(
      there(),
      [=](Lent& lent) {
        await_release();
        on(lent.where(), fill_on_two_threads, lent);
      },
      out);
  release();
  fence();
  EXPECT_EQ(contents(out), Numbers(2, 5));
}

TEST_F(LentToABranch, TheThreadsAndContinuationsOfItsBodyDoNotWaitForIt) {
  const auto write_at_home = [](Lent& a) {
    std::thread{[&] { a[0] = 5; }}.join();
    async(here(), [] { return 6; }).then(here(), [&](int six) { a[1] = six; }).get();
  };
  Lent out(3, 0);
  begin_on(
      there(),
      [=](Lent& lent) {
        await_release();
        on(lent.where(), write_at_home, lent);
        std::thread{[&] {
          on(
              lent.where(), [](Lent& a) { a[2] = 7; }, lent);
        }}.join();
      },
      out);
  release();
  fence();
  EXPECT_EQ(contents(out), (Numbers{5, 6, 7}));
}

TEST_F(LentToABranch, AWriteThatTheBodyIsWaitingForFails) {
  if (locale_count() == 1) GTEST_SKIP() << "the body would run on the caller's thread";
  restart({}, [](impl::TestBed& bed) {
    bed.adjust_settings = [](impl::Settings& settings) {
      settings.deadlock_timeout = std::chrono::milliseconds{40};
    };
  });
  const global_ptr<std::int64_t> signal{allocate(there(), sizeof(std::int64_t))};
  atomic_fetch(atomic_op::set, signal, 0);
  Lent lent(2, 1);
  begin_on(
      there(), [signal](const Lent& /*unused*/) { wait_until(signal, comparison::equal, 1); },
      lent);
  EXPECT_TRUE(throws([&] { lent.fill(9); }, APSE_ERR_STATE, {"lent to a begin_on", "global_ptr"}));
  atomic_fetch(atomic_op::set, signal, 1);
  barrier();  // Or a locale that finalizes would end the waits of the others.
  EXPECT_EQ(contents(lent), Numbers(2, 1));
}

TEST_F(LentToABranch, OtherBlocksOfThatLocaleAreFreedAtOnce) {
  const place far = gpu_of(next_locale());
  std::vector<Lent> arrays;
  arrays.reserve(3);
  for (int i = 0; i < 3; ++i) arrays.push_back(on(far, [] { return Lent(1000, 1); }));
  const auto highest =
      std::ranges::max_element(arrays, {}, [](const Lent& a) { return a.ptr().addr; });
  const Lent lent = std::move(*highest);
  begin_on(
      there(), [](const Lent& /*unused*/) { await_release(); }, lent);
  arrays.clear();
  EXPECT_EQ(pool_stats(far).live_blocks, 1U);
  release();
  fence();
}

TEST_F(LentToABranch, WhatDoesNotConflictRunsBesideIt) {
  Lent in(2, 1);
  Lent out(8, 0);
  const auto copy_late = [](const Lent& from, slice<std::int64_t> to) {
    await_release();
    to = from;
  };
  begin_on(there(), copy_late, in, out[range{2}]);
  begin_on(there(), copy_late, in, out[range{2, 4}]);
  begin_on(here(), [&] { out[4] = out[5] = 2; });
  out[range{6, 8}].fill(std::as_const(in)[0] + reduce(op::sum, in));
  release();
  fence();
  EXPECT_EQ(contents(out), (Numbers{1, 1, 1, 1, 2, 2, 3, 3}));
}

TEST_F(LentToABranch, ASliceKeepsItsArraysBlock) {
  int round = 0;
  for (const place home : {here(), own_gpu(), gpu_of(next_locale())}) {
    Lent out(2, 0);
    {
      const Lent scoped = on(home, [] { return Lent{1, 2, 3, 4}; });
      begin_on(
          there(),
          [part = scoped[range{2, 4}], count = ++round](Lent& to) {
            await_release(count);
            to = part;
          },
          out);
    }
    const Lent reuser = on(home, [] { return Lent(4, 9); });
    release();
    fence();
    EXPECT_EQ(contents(out), (Numbers{3, 4}));
  }
  barrier();
  EXPECT_EQ(pool_stats(here()).live_blocks + pool_stats(own_gpu()).live_blocks, 0U);
}

TEST_F(LentToABranch, InCABodyOfThisLocaleMayBorrowToo) {
  apse_function fill{};
  ASSERT_OK(apse_function_register(
      "fill_late",
      [](const void* args, std::size_t, apse_bytes*) {
        while (releases == 0) std::this_thread::yield();
        return apse_fill(*static_cast<const apse_ptr*>(args), "x", 1, 8);
      },
      &fill));
  apse_loan loan{{}, 8, APSE_WRITE};
  const auto begin = [&] {
    return apse_begin_on_with(here(), fill, &loan.first, sizeof loan.first, &loan, 1, nullptr);
  };
  EXPECT_TRUE(failed(begin(), APSE_ERR_INVALID, {"loan is null"}));
  ASSERT_OK(apse_alloc(here(), loan.bytes, &loan.first));
  ASSERT_OK(begin());
  EXPECT_OK(apse_free(loan.first));
  EXPECT_TRUE(failed(apse_free(loan.first), APSE_ERR_INVALID, {"freed already"}));
  ++releases;
  EXPECT_OK(apse_fence());
  EXPECT_EQ(pool_stats(here()).live_blocks, 0U);
}

}  // namespace
}  // namespace apse::test
