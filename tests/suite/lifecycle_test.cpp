// Starting, stopping, and sharing a process.
#include <sys/wait.h>
#include <unistd.h>
#include <latch>
#include <thread>

#include "tests/support/kernels.hpp"
#include "tests/support/runtime_test.hpp"

namespace apse::test {
namespace {

using Lifecycle = RuntimeTest;

TEST_F(Lifecycle, EveryCallBeforeInitSaysSo) {
  stop();
  apse_ptr block{};
  apse_event marked{};
  const auto body = [](void* /*arg*/, std::int64_t /*index*/) -> apse_status { return APSE_OK; };
  const std::vector<std::function<apse_status()>> calls{
      apse_finalize,
      apse_fence,
      apse_barrier,
      apse_leave,
      [&] { return apse_enter(host); },
      [&] { return apse_alloc(host, 8, &block); },
      [&] { return apse_free(block); },
      [&] { return apse_put(block, &marked, 8); },
      [&] { return apse_get(&marked, block, 8); },
      [&] { return apse_copy(block, block, 8); },
      [&] { return apse_event_record(&marked); },
      [&] { return apse_coforall(1, body, nullptr); },
      [&] { return apse_pool_trim(host, 0); }};
  for (const auto& call : calls)
    EXPECT_TRUE(failed(call(), APSE_ERR_STATE, {"call apse_init first"}));
  EXPECT_EQ(apse_locale_count(), -1);
  EXPECT_EQ(apse_gpu_count(0), -1);
  EXPECT_EQ(apse_here().locale, -1);
  EXPECT_TRUE(throws([] { array<int>(1); }, APSE_ERR_STATE, {"apse_init"}));
}

TEST_F(Lifecycle, InitIsCountedAndTheLastUserStopsIt) {
  apse_ptr block{};
  run([&] { block = allocate_filled(gpu(), 8, 4); });
  EXPECT_EQ(read_bytes(block, 8), Bytes(8, 4));
  apse_config other = APSE_CONFIG_INIT;
  other.sublocales = host.gpu_count() + 1;
  EXPECT_TRUE(failed(apse_init(&other), APSE_ERR_CONFIG, {"sublocales", "already running"}));
  stop();
  EXPECT_EQ(apse_locale_count(), -1);
}

TEST_F(Lifecycle, RunReturnsTheBodysResultAndStopsEvenIfItThrows) {
  stop();
  EXPECT_EQ(run([] { return locale_count(); }), 1);
  EXPECT_THROW(run([] { throw std::logic_error{"out"}; }), std::logic_error);
  EXPECT_EQ(apse_locale_count(), -1);
}

TEST_F(Lifecycle, AThreadThatOutlivesOneRunGetsATaskInTheNext) {
  std::latch used{1};
  std::latch restarted{1};
  const std::jthread thread{[&] {
    on(gpu(), do_nothing);
    used.count_down();
    restarted.wait();
    EXPECT_EQ(read_numbers(array_on(gpu(), 2, 6)), Numbers(2, 6));
  }};
  used.wait();
  restart();
  restarted.count_down();
}

TEST_F(Lifecycle, ItCannotStopFromInsideItself) {
  on(gpu(), [] { EXPECT_TRUE(failed(apse_finalize(), APSE_ERR_STATE, {"inside an `on`"})); });
  coforall(1, [](std::int64_t /*index*/) {
    EXPECT_TRUE(failed(apse_finalize(), APSE_ERR_STATE, {"coforall"}));
  });
}

TEST_F(Lifecycle, AForkedChildGetsAnErrorAndTheParentCarriesOn) {
  const array<std::int64_t> numbers = array_on(gpu(), 2, 6);
  const pid_t child = fork();
  if (child == 0) {
    const bool refused = failed(apse_fence(), APSE_ERR_STATE, {"fork"}) &&
                         failed(apse_init(nullptr), APSE_ERR_STATE, {"fork"});
    _exit(refused ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(read_numbers(numbers), Numbers(2, 6));
}

TEST_F(Lifecycle, TheApplicationsCurrentDeviceIsLeftAlone) {
  if (runs_on_cpu()) GTEST_SKIP() << "the CPU back end has no current device";
  const auto use_every_gpu = [] {
    const void* const before = applications_current_context();
    for (const place where : all_gpus()) {
      array<std::int64_t> numbers = array_on(where, 100, 1);
      begin_on(where, [&] { add_to_each(numbers.view(), 1); }).wait();
      EXPECT_EQ(read_numbers(numbers), Numbers(100, 2));
      trim(where);
      EXPECT_EQ(applications_current_context(), before);
    }
  };
  as_another_task(use_every_gpu);
  as_another_task([&] {
    choose_a_device_as_the_application();
    ASSERT_NE(applications_current_context(), nullptr);
    use_every_gpu();
  });
}

TEST_F(Lifecycle, SublocalesThatShareACardDivideItsUnits) {
  restart([](apse_config& config) { config.sublocales = 1; });
  const int whole = info_of(gpu()).compute_units;
  restart([](apse_config& config) { config.sublocales = 3; });
  ASSERT_EQ(host.gpu_count(), 3);
  for (const place where : all_gpus()) {
    const apse_gpu_info info = info_of(where);
    EXPECT_LE(info.compute_units * info.parts, whole);
    EXPECT_GT(info.compute_units * info.parts, whole * 3 / 4);
    array<std::int64_t> numbers = array_on(where, 100'000, 1);
    on(where, [&] { add_to_each(numbers.view(), 1); });
    EXPECT_EQ(read_numbers(numbers), Numbers(100'000, 2));
  }
}

TEST_F(Lifecycle, AnArrayThatOutlivesOneRunFreesNothingOfTheNext) {
  std::optional<array<std::int64_t>> stale{std::in_place, 10, 1};
  restart();
  const array<std::int64_t> fresh(10, 2);
  ASSERT_OK(apse_set_error(APSE_OK, ""));
  stale.reset();
  EXPECT_STREQ(apse_last_error(), "");
  EXPECT_EQ(pool_stats(host).live_blocks, 1U);
}

}  // namespace
}  // namespace apse::test
