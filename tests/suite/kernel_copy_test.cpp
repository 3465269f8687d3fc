// Short copies between the host and a GPU that go by kernel.
#include <algorithm>

#include "runtime/process/lifecycle.hpp"
#include "tests/support/kernels.hpp"
#include "tests/support/runtime_test.hpp"

namespace apse::test {
namespace {

class KernelCopy : public RuntimeTest {
 protected:
  static constexpr std::int64_t kCount = 10'001;

  void SetUp() override {
    probe.let_kernels_copy();
    restart();
    if (IsSkipped()) return;
    if (!probe.may_kernels_copy()) GTEST_SKIP() << "it takes code for compute_90";
  }

  /// Returns how many copies the driver made.
  std::uint64_t make_trip(std::int64_t count = kCount, std::int64_t first = 0) {
    const std::uint64_t before = probe.count(Call::copy);
    array<std::int64_t> on_host(count, ++trips_);
    on(gpu(), [&] {
      array<std::int64_t> on_gpu = on_host;
      add_to_each(on_gpu.view(), 100);
      on_host[range{first, count}] = on_gpu[range{first, count}];
    });
    EXPECT_EQ(std::ranges::count(on_host, trips_ + 100), count - first);
    return probe.count(Call::copy) - before;
  }

  /// Makes the calling task's next upload find the engine crowded.
  static void crowd_the_engine() {
    as_another_task([] {
      const array<std::int64_t> on_host(kCount);
      on(gpu(), [&] { return array<std::int64_t>{on_host}.size(); });
    });
  }

 private:
  std::int64_t trips_ = 0;
};

TEST_F(KernelCopy, ADownloadBehindAKernelGoesByKernelOnceTheTaskHasWaited) {
  EXPECT_EQ(make_trip(), 2U);
  for (const std::int64_t count : {1, 2, 1'023, 32'768}) EXPECT_EQ(make_trip(count), 1U);
}

TEST_F(KernelCopy, LongAndUnalignedDownloadsAreTheDrivers) {
  make_trip();
  EXPECT_EQ(make_trip(32'769), 2U);
  EXPECT_EQ(make_trip(kCount, /*first=*/1), 2U);
}

TEST_F(KernelCopy, AfterThePeriodTheDriverWaitsAgain) {
  restart({}, [](impl::TestBed& bed) {
    bed.adjust_settings = [](impl::Settings& settings) { settings.flush_period = {}; };
  });
  make_trip();
  EXPECT_EQ(make_trip(), 2U);
}

TEST_F(KernelCopy, AWaitForOneLastsAsLongAsTheKernelBeforeIt) {
  make_trip();
  const Gate gate = new_gate();
  const array<std::int64_t> on_gpu = array_on(gpu(), kCount, 7);
  array<std::int64_t> on_host(kCount);
  probe.reset_counts();
  expect_to_wait_for(gate, [&] {
    on(gpu(), [&] {
      gate.hold_by_kernel();
      on_host = on_gpu;
    });
  });
  EXPECT_EQ(probe.count(Call::copy), 0U);
  EXPECT_EQ(std::ranges::count(on_host, 7), kCount);
}

TEST_F(KernelCopy, WhileAnotherTaskHasKernelsOnTheGpuCopiesAreTheDrivers) {
  make_trip();
  as_another_task([&] {
    make_trip();
    EXPECT_EQ(make_trip(), 2U);
  });
  EXPECT_EQ(make_trip(), 0U);
}

TEST_F(KernelCopy, AnUploadGoesByKernelOnlyWhileOthersCrowdTheEngine) {
  const array<std::int64_t> on_host(kCount, 5);
  const auto upload = [&] {
    const std::uint64_t before = probe.count(Call::copy);
    array<std::int64_t> on_gpu;
    on(gpu(), [&] { on_gpu = array<std::int64_t>{on_host}; });
    const std::uint64_t by_driver = probe.count(Call::copy) - before;
    EXPECT_EQ(read_numbers(on_gpu), Numbers(kCount, 5));
    return by_driver;
  };
  upload();
  EXPECT_EQ(upload(), 1U);
  crowd_the_engine();
  EXPECT_EQ(upload(), 0U);
  EXPECT_EQ(upload(), 1U);
}

TEST_F(KernelCopy, ATripOnACrowdedEngineIsThreeKernelsAndNoEvent) {
  make_trip();
  crowd_the_engine();
  probe.reset_counts();
  EXPECT_EQ(make_trip(), 0U);
  EXPECT_EQ(probe.count(Call::launch), 3U);
  EXPECT_EQ(probe.count(Call::record), 0U);
}

TEST_F(KernelCopy, AShortLoopStartsEarlyBehindAnUploadByKernel) {
  if (apse_active_backend() == APSE_BACKEND_CPU) GTEST_SKIP() << "only a GPU's kernels offer it";
  const auto early_launches = [&](std::int64_t count) {
    probe.reset_counts();
    make_trip(count);
    return probe.early_launches();
  };
  make_trip();
  EXPECT_EQ(early_launches(kCount), 1U) << "the download alone";
  for (int trip = 0; trip < 200; ++trip) {
    crowd_the_engine();
    ASSERT_EQ(early_launches(kCount), 2U);
  }
  crowd_the_engine();
  EXPECT_EQ(early_launches(32'768), 1U) << "the loop has too many blocks";
}

TEST_F(KernelCopy, TheCpuRefillsAnUploadedArrayWhileTheNextKernelRuns) {
  make_trip();
  crowd_the_engine();
  const Gate gate = new_gate();
  array<std::int64_t> on_host(kCount, 5);
  on(gpu(), [&] {
    const array<std::int64_t> on_gpu = on_host;
    gate.hold_by_kernel();
    on_host[0] = 6;
    gate.open();
    EXPECT_EQ(read_numbers(on_gpu), Numbers(kCount, 5));
  });
}

}  // namespace
}  // namespace apse::test
