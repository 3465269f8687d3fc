// When a group's calls return, and how they fail.
#include <apse/group.hpp>

#include <future>
#include <optional>
#include <thread>

#include "tests/arrays/contents.hpp"
#include "tests/remote/mapped_fixture.hpp"
#include "tests/suite/image_fixture.hpp"
#include "tests/support/kernels.hpp"

namespace apse::test {
namespace {

using Values = array<std::int64_t>;

class Groups : public Mapped {
 protected:
  /// Of a short step, and of launches between flags.
  static constexpr std::array<std::int64_t, 2> kCounts{3, 40'000};

  static int me() { return here().locale(); }
  static int last() { return locale_count() - 1; }
  static std::vector<place> first_gpus() {
    std::vector<place> places;
    for (int locale = 0; locale <= last(); ++locale) places.push_back(gpu_of(locale));
    return places;
  }
  static void meet_hosts() { runtime().job.world()->barrier(); }

  static void expect_to_work(group& gpus) {
    for (const std::int64_t count : kCounts) {
      Values ones = array_on(own_gpu(), count, 1);
      gpus.all_reduce(op::sum, ones, ones);
      EXPECT_TRUE(read_numbers(ones) == Numbers(static_cast<std::size_t>(count), locale_count()));
    }
    fence();
  }

  void restart_impatiently() {
    restart({}, [](impl::TestBed& bed) {
      bed.adjust_settings = [](impl::Settings& settings) {
        settings.deadlock_timeout = std::chrono::milliseconds{40};
      };
    });
  }
};

// Every call is made while the first locale's stream is held, which nothing could wait for.
TEST_F(Groups, CallsWaitForNoGpu) {
  SKIP_UNLESS_STREAMS_OVERLAP();
  group gpus{first_gpus()};
  const std::int64_t n = locale_count();
  const auto try_count = [&](std::int64_t count) {
    const auto size = static_cast<std::size_t>(count);
    const std::vector<std::size_t> even(gpus.size(), size);
    Values own = array_on(own_gpu(), count, 0);
    Values all = array_on(own_gpu(), count * n, 0);
    Values turned = array_on(own_gpu(), count * n, 0);
    const auto queue_each = [&] {
      add_to_each(own.view(), me() + 1);
      gpus.broadcast(own, last());
      gpus.reduce(op::sum, own, own, 0);
      gpus.barrier();
      gpus.all_reduce(op::max, own, own);
      add_to_each(own.view(), me());
      gpus.all_gather(all, own);
      gpus.all_to_all(turned, even, all, even);
    };
    queue_each();  // It maps the buffers, and allocates.
    own.fill(0);
    turned.fill(0);
    barrier();
    const Gate gate = new_gate();
    if (me() == 0) gate.hold(own_gpu());
    probe.reset_counts();
    queue_each();
    EXPECT_EQ(probe.count(Call::wait_stream) + probe.count(Call::wait_event), 0U);
    EXPECT_EQ(probe.driver_allocations(), 0U);
    if (has_neighbours() || n == 1) {
      EXPECT_EQ(probe.count(Call::copy), 0U);
    }
    if (n > 1) meet_hosts();
    gate.open();
    EXPECT_TRUE(read_numbers(turned) == Numbers(size * gpus.size(), n * n + me()));
  };
  for (const std::int64_t count : kCounts) on(own_gpu(), [&] { try_count(count); });
}

TEST_F(Groups, ABarrierOrdersTheStreams) {
  SKIP_UNLESS_STREAMS_OVERLAP();
  SKIP_IF_ALONE();
  group gpus{first_gpus()};
  const Gate gate = new_gate();
  if (me() == 0) gate.hold(own_gpu());
  gpus.barrier();
  const event passed = event::record();
  std::this_thread::sleep_for(std::chrono::milliseconds{20});
  EXPECT_FALSE(passed.done());
  meet_hosts();
  gate.open();
  passed.wait();
}

TEST_F(Groups, ABarrierFollowsACopyThatIsQueuedForAnotherLocale) {
  constexpr std::int64_t kCount = 1 << 18;
  group gpus{first_gpus()};
  Values inbox = array_on(own_gpu(), kCount, -1);
  const Values own = array_on(own_gpu(), kCount, me());
  const std::vector<apse_ptr> inboxes = all_gather(inbox.ptr());
  const int next = (me() + 1) % locale_count();
  ASSERT_OK(
      apse_copy(inboxes[static_cast<std::size_t>(next)], own.ptr(), kCount * sizeof(std::int64_t)));
  gpus.barrier();
  EXPECT_EQ(Values{inbox}[kCount - 1], (me() + locale_count() - 1) % locale_count());
}

TEST_F(Groups, TakeAListOfBuffersWithGapsForTheGpusOfOneProcess) {
  restart([](apse_config& config) { config.sublocales = 3; });
  group gpus{here().gpus()};
  std::vector<array<int, 2>> tables;
  for (const place each : gpus.own_places())
    tables.push_back(on(each, [=] { return array<int, 2>(domain{2, 2}, each.sublocale() + 1); }));
  std::vector<slice<int, 1>> columns;
  columns.reserve(tables.size());
  for (array<int, 2>& table : tables) columns.push_back(table.select(all, 0));
  gpus.all_reduce(op::sum, columns, columns);
  gpus.broadcast(tables, 2);
  EXPECT_EQ(contents(tables[0]), (std::vector{6, 3, 6, 3}));
  EXPECT_TRUE(
      throws([&] { gpus.broadcast(tables[0], 0); }, APSE_ERR_INVALID, {"1 buffers for 3 members"}));
  std::swap(tables[0], tables[1]);
  EXPECT_TRUE(throws([&] { gpus.broadcast(tables, 0); }, APSE_ERR_INVALID,
                     {"member 0 is GPU 0, but its buffer is on GPU 1"}));
}

TEST_F(Groups, RefuseBadListsAndTooManyGroups) {
  std::vector<place> places = first_gpus();
  EXPECT_TRUE(throws([] { group{{}}; }, APSE_ERR_INVALID, {"needs a member"}));
  places.push_back(places.front());
  EXPECT_TRUE(throws([&] { group{places}; }, APSE_ERR_INVALID, {"a member twice"}));
  places.back() = {0, 999};
  EXPECT_TRUE(throws([&] { group{places}; }, APSE_ERR_INVALID, {"no sublocale 999"}));
  SKIP_IF_ALONE();
  places.back() = host_of(me());
  EXPECT_TRUE(throws([&] { group{places}; }, APSE_ERR_INVALID, {"the making of a group"}));

  std::vector<group> many;
  many.reserve(APSE_MAX_GROUPS);
  for (int made = 0; made < APSE_MAX_GROUPS; ++made) many.emplace_back(first_gpus());
  EXPECT_TRUE(throws([] { group{first_gpus()}; }, APSE_ERR_LIMIT, {"63 groups"}));
  expect_to_work(many.back());
  many.pop_back();
  expect_to_work(many.emplace_back(first_gpus()));
}

TEST_F(Groups, CallsThatDoNotMatchFailEverywhereAndWriteNothing) {
  SKIP_IF_ALONE();
  group gpus{first_gpus()};
  const bool is_odd_one = me() == last();
  Values own = array_on(own_gpu(), locale_count(), me());
  Values other = array_on(own_gpu(), locale_count(), me());
  const std::string culprit = fmt::format("on locale {}", last());
  EXPECT_TRUE(throws([&] { is_odd_one ? gpus.barrier() : gpus.broadcast(own, 0); },
                     APSE_ERR_INVALID, {culprit, "a barrier", "a broadcast"}));
  EXPECT_TRUE(throws([&] { gpus.all_reduce(is_odd_one ? op::min : op::sum, own, own); },
                     APSE_ERR_INVALID, {culprit, "(min of int", "(sum of int"}));
  EXPECT_TRUE(throws([&] { gpus.broadcast(own, is_odd_one ? -1 : 0); }, APSE_ERR_INVALID,
                     {culprit, "no member -1"}));
  EXPECT_TRUE(
      throws([&] { gpus.all_reduce(op::sum, own, other[range{is_odd_one ? 1 : last() + 1}]); },
             APSE_ERR_INVALID, {"elements, and not 1"}));
  const std::vector<std::size_t> ones(gpus.size(), 1);
  std::vector<std::size_t> expected = ones;
  if (is_odd_one) expected.front() += std::exchange(expected.back(), 0);
  EXPECT_TRUE(throws([&] { gpus.all_to_all(own, expected, other, ones); }, APSE_ERR_INVALID,
                     {culprit, "expects 16 bytes from member 0, which sends 8"}));
  EXPECT_EQ(read_numbers(own), Numbers(gpus.size(), me()));
  expect_to_work(gpus);
}

TEST_F(Groups, AFailedAllocationFailsAll) {
  SKIP_IF_ALONE();
  std::vector<place> places = first_gpus();
  places.front() = host_of(0);
  group mixed{places};
  Values own = array_on(mixed.own_places().front(), 1 << 19, 1);
  const auto refuse = [] { impl::fail(APSE_ERR_NO_MEMORY, "none is left"); };
  for (const Call call : {Call::map, Call::allocate})
    probe.before(
        call, me() == last() ? refuse : +[] {});
  EXPECT_TRUE(throws([&] { mixed.all_reduce(op::sum, own, own); }, APSE_ERR_NO_MEMORY,
                     {fmt::format("on locale {}", last())}));
  for (const Call call : {Call::map, Call::allocate}) probe.before(call, {});
  mixed.all_reduce(op::sum, own, own);
  EXPECT_TRUE(read_numbers(own) == Numbers(1 << 19, locale_count()));
}

TEST_F(Groups, AHaltFailsWhoeverFollowsIt) {
  SKIP_UNLESS_STREAMS_OVERLAP();
  SKIP_IF_ALONE();
  group gpus{first_gpus()};
  const std::span contents = image_for(apse_active_backend());
  apse_image* image = nullptr;
  apse_kernel* halting = nullptr;
  check(apse_image_load("tests", contents.data(), contents.size(), &image));
  check(apse_image_preload(image));
  check(apse_image_find_kernel(image, "halt_with", &halting));
  const auto halt = [&] {
    const std::int32_t code = 7;
    const std::array args{kHaltArgument, argument(code), argument(code)};
    const apse_shape shape = line_of(1, 1);
    check(apse_launch(halting, &shape, args.data(), args.size()));
  };
  const auto try_count = [&](std::int64_t count) {
    Values own = array_on(own_gpu(), count, 1);
    gpus.all_reduce(op::sum, own, own);
    barrier();
    const Gate gate = new_gate();
    gate.hold(own_gpu());
    if (me() == last()) halt();
    gpus.all_reduce(op::sum, own, own);
    gate.open();
    EXPECT_TRUE(failed(apse_fence(), APSE_ERR_HALT, {"halted"}));
    expect_to_work(gpus);
  };
  // The first halt allocates its record, which may wait for a gate.
  EXPECT_TRUE(throws([&] { on(own_gpu(), halt); }, APSE_ERR_HALT, {}));
  for (const std::int64_t count : kCounts) on(own_gpu(), [&] { try_count(count); });
  EXPECT_OK(apse_image_unload(image));
}

TEST_F(Groups, ARefusedCommandLetsTheOthersGo) {
  SKIP_IF_ALONE();
  group gpus{first_gpus()};
  for (const std::int64_t count : kCounts) {
    Values own = array_on(own_gpu(), count, 1);
    barrier();
    const auto refuse = [] { impl::fail(APSE_ERR_BACKEND, "the link is down"); };
    const std::array commands{Call::launch, Call::copy, Call::write_flag};
    for (const Call call : commands)
      probe.before(
          call, me() == last() ? refuse : +[] {});
    const auto sum_and_wait = [&] {
      gpus.all_reduce(op::sum, own, own);
      fence();
    };
    EXPECT_TRUE(throws(sum_and_wait, APSE_ERR_BACKEND, {"the link is down"}));
    for (const Call call : commands) probe.before(call, {});
    expect_to_work(gpus);
  }
}

// The fault comes after the call is queued, and its locale does nothing about it.
TEST_F(Groups, AFaultReleasesTheOthers) {
  SKIP_IF_ALONE();
  if (!runs_on_cpu()) GTEST_SKIP() << "a GPU would need a new process";
  stop();
  for (const std::int64_t count : kCounts) {
    check(apse_init(nullptr));
    group gpus{first_gpus()};
    Values own = array_on(own_gpu(), count, 1);
    check(apse_enter(own_gpu()));
    std::promise<void> queued;
    impl::gpu::cpu::queue_of({0, impl::current_task().timeline.stream(0).native()}).push([&] {
      queued.get_future().wait();
    });
    if (me() == last()) fault();
    gpus.all_reduce(op::sum, own, own);
    queued.set_value();
    EXPECT_NE(apse_leave(), APSE_OK);
    meet_hosts();
    EXPECT_EQ(apse_finalize() == APSE_OK, me() != last());
  }
}

TEST_F(Groups, ACallFailsIfALocaleWaitsForSomethingElse) {
  SKIP_IF_ALONE();
  restart_impatiently();
  group gpus{first_gpus()};
  if (me() != last()) {
    EXPECT_TRUE(throws([&] { gpus.barrier(); }, APSE_ERR_STATE, {"all tasks are waiting"}));
  }
  barrier();
  EXPECT_TRUE(throws([&] { gpus.barrier(); }, APSE_ERR_STATE, {"not all locales can come"}));
  group again{first_gpus()};
  expect_to_work(again);
}

TEST_F(Groups, ACallFailsIfALocaleHasLeft) {
  SKIP_IF_ALONE();
  std::optional<group> destroyed{std::in_place, first_gpus()};
  // Nothing destroys this one, so only the end of its locale can be the cause.
  const std::vector<place> places = first_gpus();
  const std::vector<apse_place> plain(places.begin(), places.end());
  static apse_group* kept = nullptr;
  ASSERT_OK(apse_group_create(plain.data(), locale_count(), &kept));
  if (me() == 0) {
    destroyed.reset();
  } else {
    EXPECT_TRUE(throws([&] { destroyed->barrier(); }, APSE_ERR_COMM, {"locale 0 has destroyed"}));
  }
  barrier();
  if (me() == 0) return;
  EXPECT_TRUE(failed(apse_group_barrier(kept), APSE_ERR_COMM, {"locale 0", "is finalizing"}));
}

TEST_F(Groups, SeveralTasksUseAGroupEach) {
  std::vector<group> groups;
  groups.reserve(3);
  for (int task = 0; task < 3; ++task) groups.emplace_back(first_gpus());
  coforall(std::ssize(groups), [&](std::int64_t task) {
    for (int round = 0; round < 10; ++round) expect_to_work(groups[static_cast<std::size_t>(task)]);
  });
}

TEST_F(Groups, OutliveTheRuntime) {
  group gpus{first_gpus()};
  expect_to_work(gpus);
  restart();
  EXPECT_TRUE(throws([&] { gpus.barrier(); }, APSE_ERR_STATE, {"an earlier run"}));
}

}  // namespace
}  // namespace apse::test
