// Kernels whose places cannot map the elements that they use. Every locale runs every test.
//
// A host never maps a GPU's part, and a GPU has no atomics on a host's. So one process has requests
// too, and with APSE_TRANSPORT=mpi, so do the GPUs of different locales.
#include <apse/dist.hpp>

#include <atomic>
#include <numeric>
#include <thread>

#include "base/scope_exit.hpp"
#include "tests/arrays/contents.hpp"
#include "tests/arrays/dist_places.hpp"
#include "tests/arrays/internals.hpp"

namespace apse::test::requests {

using GlobalRequests = RuntimeTest;
using Index = std::int64_t;
using Array = dist::array<Index>;
using Out = dist::global_view<Index>;

std::vector<place> mixed_places() {
  return {all_gpus().back(), here().host(), here().gpu(0), all_hosts().back()};
}

/// Neighbouring threads take different branches, and ask different owners.
Index write_and_read_back(const dist::domain<1>& points, Out v) {
  sum<Index> wrong;
  forall(points, with(wrong), [=] {
    return [=] APSE_KERNEL(Index i, sum<Index> & count) {
      const Index k = i * 7 % v.size();
      v[k] = -1;
      v[k] = i;
      if (i % 3 == 0) {
        v.atomic(k).add(5);
        v.atomic(k).bit_xor(1);
        v.atomic(k).max(2);
        count += v[k] != ((i + 5) ^ 1) ? 1 : 0;
      } else if (i % 3 == 1) {
        v.atomic(k).add(2);
        count += v.atomic(k).fetch_add(1) != i + 2 ? 1 : 0;
      }
      v[k] = k;
    };
  });
  return wrong.value();
}

TEST_F(GlobalRequests, AnIterationSeesItsOwnWritesInOrder) {
  Numbers expected(200);
  std::iota(expected.begin(), expected.end(), 0);
  for (const dist::domain<1>& layout :
       {dist::cyclic(200, mixed_places()), dist::replicated(200, mixed_places())}) {
    Array a(layout);
    EXPECT_EQ(write_and_read_back(dist::block(200, mixed_places()), a.global()), 0);
    EXPECT_EQ(contents(a), expected);
  }
}

Index read_through_another_view(const dist::domain<1>& points, Out v,
                                dist::global_view<const Index> same) {
  sum<Index> total;
  forall(points, with(total), [=] {
    return [=] APSE_KERNEL(Index i, sum<Index> & s) {
      v[i] = 7;
      s += same[i];
    };
  });
  return total.value();
}

TEST_F(GlobalRequests, AllViewsOfAnArrayTakeTheSameRoute) {
  Array a(dist::block(100, {here()}));
  EXPECT_EQ(read_through_another_view(dist::block(100, {here().gpu(0)}), a.global(), a.global()),
            700);
}

TEST(WaitingKernels, StayWithinTheirBlocksInEveryDimension) {
  const detail::grid_hints hints{128, 0, 65, 132, 65};
  for (const domain<2>& points : {domain{2048, 2048}, domain{16, 1'000'000}, domain{100'000, 3}}) {
    detail::tile_walk<2> plain{points};
    apse_shape shape = plain.lay_out(hints);
    for (; plain.needs_halving(); shape = plain.lay_out(hints)) plain = plain.half(1);
    EXPECT_LE(shape.grid[0] * shape.grid[1], 65U);
  }
}

struct Odd {
  char first;
  char second;
  char third;
};
struct Wide {
  double real;
  std::int16_t small;
};

void use_other_types(const dist::domain<1>& points, dist::global_view<Odd> odd,
                     dist::global_view<Wide> wide, dist::global_view<float> reals,
                     dist::global_view<int> ints) {
  forall(points, [=] {
    return [=] APSE_KERNEL(Index i) {
      const Index k = odd.size() - 1 - i;
      odd[k] = Odd{1, static_cast<char>(i), 3};
      wide[k] = Wide{0.5, odd[k].get().second};
      reals.atomic(0).add(static_cast<float>(wide[k].get().real));
      reals.atomic(1).min(static_cast<float>(-i));
      ints.atomic(0).min(-wide[k].get().small);
      if (ints.atomic(1).compare_exchange(0, -7) == 0) ints.atomic(2).add(-1);
    };
  });
}

TEST_F(GlobalRequests, ElementsOfAnySizeAndAtomicsOfEveryKind) {
  const dist::domain<1> spread = dist::block(8, mixed_places());
  dist::array<Odd> odd(spread);
  dist::array<Wide> wide(spread);
  dist::array<float> reals(dist::block(2, mixed_places()));
  dist::array<int> ints(dist::block(3, mixed_places()));
  use_other_types(spread, odd.global(), wide.global(), reals.global(), ints.global());
  EXPECT_EQ(odd.get({1}).third, 3);
  EXPECT_EQ(wide.get({1}).small, 6);
  EXPECT_EQ(contents(reals), (std::vector<float>{4, -7}));
  EXPECT_EQ(contents(ints), (std::vector<int>{-7, -7, -1}));
}

void count_on_first(const dist::domain<1>& points, Out v) {
  forall(points, [=] {
    return [=] APSE_KERNEL(Index i) {
      v.atomic(0).add(1);
      if (i % 50 == 0) v.atomic(2).add(v.atomic(1).fetch_add(1));
    };
  });
}

TEST_F(GlobalRequests, OneHotOwnerAndRingsOfOneSlotLoseNothing) {
  set_log_slot_count(0);
  Array hot(dist::collective(dist::block(3, {all_gpus().front()})));
  const dist::domain<1> points = dist::collective(
      dist::cyclic(600, {all_hosts().front(), all_gpus().back(), all_hosts().back()}));
  count_on_first(points, hot.global());
  const auto held = [] {
    std::uint64_t bytes = 0;
    for (const place where : {here(), here().gpu(0)})
      bytes += pool_stats(where).held_bytes + pool_stats(where).scratch_bytes;
    return bytes;
  };
  const std::uint64_t at_first = held();
  for (int round = 0; round < 3; ++round) count_on_first(points, hot.global());
  EXPECT_EQ(held(), at_first);
  EXPECT_EQ(contents(hot), (Numbers{2400, 48, 48 * 47 / 2}));
}

TEST_F(GlobalRequests, MoreTasksThanTurnsWaitAtOnce) {
  Array shared(dist::block(3, {all_hosts().back()}));
  coforall(range{5}, [&](Index) { count_on_first(dist::block(100, all_gpus()), shared.global()); });
  EXPECT_EQ(contents(shared), (Numbers{500, 10, 45}));
}

void write_at(const dist::domain<1>& points, Out v, Index shift) {
  forall(points, [=] { return [=] APSE_KERNEL(Index i) { v[i + shift] = i; }; });
}

/// Its grid is many times what a card holds at once.
void fill_the_gpu(view<Index> all) {
  forall(all.domain(), [=] APSE_KERNEL(Index i) { all[i] += 1; });
}

TEST_F(GlobalRequests, KernelsAreServedWhileAnotherTaskFillsTheGpu) {
  Array shared(dist::block(3, {all_gpus().back()}));
  std::atomic<bool> is_over{false};
  coforall(range{2}, [&](Index task) {
    if (task == 0) {
      const impl::ScopeExit tell{[&] { is_over = true; }};
      return count_on_first(dist::block(100, mixed_places()), shared.global());
    }
    on(here().gpu(0), [&] {
      array<Index> big(apse_active_backend() == APSE_BACKEND_CPU ? 1 << 10 : 1 << 24, 0);
      for (; !is_over; fence()) {
        for (int launch = 0; launch < 20; ++launch) fill_the_gpu(big.view());
      }
    });
  });
  EXPECT_EQ(contents(shared), (Numbers{100, 2, 1}));
}

TEST_F(GlobalRequests, WritesAreCountedAndTravelInBatches) {
  constexpr Index kCount = 20'000;
  Array far(dist::block(kCount, {all_gpus().back()}));
  barrier();
  const auto posted = [] { return counters(here()).routes[APSE_ROUTE_REQUEST]; };
  const apse_traffic before = posted();
  const std::uint64_t messages = locale_count() > 1 ? requests_sent().first : 0;
  write_at(dist::block(kCount, {here()}), far.global(), 0);
  EXPECT_EQ(posted().copies - before.copies, kCount);
  EXPECT_EQ(posted().bytes - before.bytes, kCount * sizeof(Index));
  if (locale_count() > 1) {
    EXPECT_LT(requests_sent().first - messages, kCount / 2);
  }
  EXPECT_EQ(reduce(op::sum, far), kCount * (kCount - 1) / 2);
}

// On a GPU this fills every multiprocessor that waiting kernels may have, and the ring many times.
TEST_F(GlobalRequests, ManyBatchesAtOnceKeepEachIterationsOrder) {
  const Index count = apse_active_backend() == APSE_BACKEND_CPU ? 3'000 : 300'001;
  Array far(dist::cyclic(count, {all_gpus().back(), all_gpus().front(), all_hosts().back()}));
  EXPECT_EQ(write_and_read_back(dist::block(count, all_gpus()), far.global()), 0);
  EXPECT_EQ(reduce(op::sum, far), count * (count - 1) / 2);
}

/// Lanes leave the inner loop at different times, and skip some of its rounds.
void count_in_uneven_rounds(const dist::domain<1>& points, Out v) {
  forall(points, [=] {
    return [=] APSE_KERNEL(Index i) {
      for (Index round = 0; round < i * 37 % 64; ++round) {
        if ((i + round) % 3 != 0) v.atomic((i * 31 + round) % v.size()).add(1);
      }
    };
  });
}

TEST_F(GlobalRequests, LanesThatDivergeWhileTheRingIsFullAllPost) {
  const Index count = apse_active_backend() == APSE_BACKEND_CPU ? 192 : 192'000;
  Index expected = 0;
  for (const Index i : range{count}) {
    for (const Index round : range{i * 37 % 64}) expected += (i + round) % 3 != 0 ? 1 : 0;
  }
  Array far(dist::block(1'000, {all_hosts().back()}));
  count_in_uneven_rounds(dist::block(count, {all_gpus().front()}), far.global());
  EXPECT_EQ(reduce(op::sum, far), expected);
}

/// Each locale's kernel waits until the next one's is running, and then reads its elements.
// NOLINTNEXTLINE(readability-non-const-parameter): the kernel writes it
void read_while_all_run(const dist::domain<1>& points, Out v, int* is_running) {
  const auto flag = reinterpret_cast<std::uintptr_t>(is_running);  // Each rank has its own.
  forall(points, [=] {
    return [=] APSE_KERNEL(Index locale) {
      const Index next = (locale + 1) % (v.size() / 2);
      kernel::atomic_exchange(reinterpret_cast<int*>(flag), 1);
      v.atomic(2 * locale).add(1);
      while (v.atomic(2 * next).fetch_add(0) == 0) {
      }
      for (int round = 0; round < 20; ++round) v.atomic(2 * next + 1).fetch_add(1);
      kernel::atomic_exchange(reinterpret_cast<int*>(flag), 0);
    };
  });
}

/// The CPU back end plays a driver that holds back such calls until the running kernels end.
void wait_for_each_other(Probe& probe, Call held) {
  std::vector<place> gpus = all_hosts();
  for (place& where : gpus) where = where.gpu(0);
  const dist::domain<1> points = dist::collective(dist::block(std::ssize(gpus), gpus));
  Array counts(dist::collective(dist::block(2 * std::ssize(gpus), gpus)));
  array<int> flag(1, 0);
  int* const is_running = &flag[0];
  const bool is_cpu = apse_active_backend() == APSE_BACKEND_CPU;
  if (is_cpu) {
    probe.before(held, [=] {
      while (__atomic_load_n(is_running, __ATOMIC_RELAXED) != 0) std::this_thread::yield();
    });
  }
  std::jthread frees{[=]([[maybe_unused]] const std::stop_token& stop) {
#ifdef __CUDACC__
    for (void* block = nullptr;
         !is_cpu && !stop.stop_requested() && cudaMalloc(&block, 64 * MiB) == cudaSuccess;)
      cudaFree(block);
#endif
  }};
  read_while_all_run(points, counts.global(), is_running);
  frees = {};
  probe.before(held, {});
  EXPECT_EQ(reduce(op::sum, counts), 21 * std::ssize(gpus));
}

// cudaFree() waits for running kernels, and meanwhile the driver launches no other.
TEST_F(GlobalRequests, KernelsThatWaitForEachOtherOutlastThreadsThatFreeMemory) {
  wait_for_each_other(probe, Call::launch);
}

TEST_F(GlobalRequests, KernelsThatWaitForEachOtherNeedNoWaitForAStreamToEnd) {
  if (apse_active_backend() != APSE_BACKEND_CPU) GTEST_SKIP() << "it plays a driver";
  wait_for_each_other(probe, Call::wait_stream);
}

void add_at(const dist::domain<1>& points, Out v, Index shift) {
  forall(points,
         [=] { return [=] APSE_KERNEL(Index i) { v[i + shift] += v.atomic(0).fetch_add(1); }; });
}

// Some threads halt while others wait for a slot or a reply.
TEST_F(GlobalRequests, AHaltLeavesNoKernelWaiting) {
  set_log_slot_count(1);
  Array a(dist::cyclic(100, mixed_places()));
  const auto overrun = [&] {
    add_at(dist::cyclic(100, mixed_places()), a.global(), 10);
    fence();
  };
  EXPECT_TRUE(throws(overrun, APSE_ERR_HALT, {"out of range"}));
  write_at(dist::block(100, mixed_places()), a.global(), 0);
  EXPECT_EQ(reduce(op::sum, a), 4950);
}

TEST_F(GlobalRequests, AFailedRequestReleasesTheKernelsAndIsNamed) {
  set_log_slot_count(1);
  Array doomed(dist::block(100, {here().gpu(0)}));
  const Out v = doomed.global();
  const apse_dist_array id = doomed.raw();
  const auto loop = [&] {
    forall(dist::block(100, {here()}), [=] {
      check(apse_dist_destroy(id));
      return [=](Index i) { v[i] += 1; };
    });
  };
  EXPECT_TRUE(throws(loop, APSE_ERR_INVALID, {"request", "freed"}));
}

TEST_F(GlobalRequests, AGraphRefusesThemUnlessASliceHasOnlyMappedParts) {
  Array a(dist::block(4, {here().gpu(0), here().host()}));
  const dist::domain<1> points = dist::block(2, {here().gpu(0)});
  EXPECT_TRUE(throws([&] { graph{[&] { write_at(points, a.global(), 0); }}; }, APSE_ERR_STATE,
                     {"cannot map"}));
  graph{[&] { write_at(points, a[range{2}].global(), 0); }}.replay();
  EXPECT_EQ(contents(a), (Numbers{0, 1, 0, 0}));
}

}  // namespace apse::test::requests
