// When a pool takes back other tasks' cached blocks, and when it grows instead.
#include <apse/scheduler.h>

#include <apse/counters.hpp>
#include <latch>
#include <random>
#include <thread>

#include "runtime/memory/cache.hpp"
#include "tests/support/runtime_test.hpp"

namespace apse::test {
namespace {

constexpr std::size_t kWatermark = impl::Cache::kWatermark;
constexpr std::size_t kAboveWatermark = kWatermark + 2 * MiB;

/// Unless a test starts a thread, its tasks take turns, so every run is the same.
class Settling : public RuntimeTest {
 protected:
  void TearDown() override {
    for (apse_task* const task : tasks_) EXPECT_OK(apse_task_destroy(task));
    RuntimeTest::TearDown();
  }

  void as_task(std::size_t task, const std::function<void()>& body) {
    while (tasks_.size() <= task) check(apse_task_create(nullptr, &tasks_.emplace_back()));
    check(apse_task_attach(tasks_[task]));
    body();
    apse_task_detach();
  }

  /// Has the task allocate all of `sizes` and free them again.
  void use(std::size_t task, const std::vector<std::size_t>& sizes) {
    as_task(task, [&] {
      std::vector<apse_ptr> blocks;
      blocks.reserve(sizes.size());
      for (const std::size_t bytes : sizes) blocks.push_back(allocate(gpu(), bytes));
      for (const apse_ptr block : blocks) check(apse_free(block));
    });
  }

  /// Has the task free a block whose filling waits for `gate`.
  void free_behind(Gate gate, std::size_t task, std::size_t bytes) {
    as_task(task, [&] {
      const apse_ptr block = allocate(gpu(), bytes);
      const std::uint8_t value = 1;
      gate.hold(gpu());
      check(apse_fill(block, &value, 1, bytes));
      check(apse_free(block));
    });
  }

  static std::uint64_t held() { return pool_stats(gpu()).held_bytes; }

 private:
  std::vector<apse_task*> tasks_;
};

TEST_F(Settling, TasksThatTakeTurnsKeepTheirBlocksUpToTheWatermark) {
  for (std::size_t round = 0; round < 100; ++round) use(round % 2, {kWatermark});
  EXPECT_EQ(held(), 2 * kWatermark);
  EXPECT_EQ(counters(gpu()).pool_misses, 2U);
}

TEST_F(Settling, ACacheAboveTheWatermarkIsFlushedBeforeThePoolGrows) {
  if (!maps_slabs()) GTEST_SKIP() << "free ranges of plain slabs do not join";
  use(0, {kWatermark, 2 * MiB});
  use(1, {kAboveWatermark});
  EXPECT_EQ(held(), kAboveWatermark);
  EXPECT_EQ(counters(gpu()).pool_misses, 3U);
}

TEST_F(Settling, ACacheAboveTheWatermarkIsLeftAloneWhileTheHeapHasRoom) {
  reserve(gpu(), 2 * kAboveWatermark);
  for (std::size_t round = 0; round < 100; ++round) use(round % 2, {kAboveWatermark});
  EXPECT_EQ(counters(gpu()).pool_misses, 0U);
}

TEST_F(Settling, OnceMissesAreRareAnyCacheIsFlushedBeforeThePoolGrows) {
  for (int round = 0; round < 200; ++round) use(0, {4 * MiB});
  use(1, {4 * MiB});
  EXPECT_EQ(held(), 4 * MiB);
}

TEST_F(Settling, TasksThatKeepTakingEachOthersBlocksGetTheirOwn) {
  for (int round = 0; round < 5'000; ++round) use(0, {4 * MiB});
  for (std::size_t round = 0; round < 1'000; ++round) use(round % 2, {4 * MiB});
  EXPECT_EQ(held(), 8 * MiB);
  EXPECT_LE(counters(gpu()).pool_misses, counters(gpu()).pool_hits / 100);
}

TEST_F(Settling, ATaskFlushesItsOwnCacheBeforeThePoolGrows) {
  if (!maps_slabs()) GTEST_SKIP() << "free ranges of plain slabs do not join";
  use(0, {2 * MiB, 2 * MiB, 2 * MiB});
  use(0, {6 * MiB});
  EXPECT_EQ(held(), 6 * MiB);
}

TEST_F(Settling, ABlockThatQueuedWorkStillUsesIsNotTakenBack) {
  SKIP_UNLESS_STREAMS_OVERLAP();
  const Gate gate = new_gate();
  free_behind(gate, 0, kAboveWatermark);
  use(1, {kAboveWatermark});
  EXPECT_EQ(held(), 2 * kAboveWatermark);
  gate.open();
}

TEST_F(Settling, ABlockIsTakenBackOnceItsWorkHasFinished) {
  SKIP_UNLESS_STREAMS_OVERLAP();
  const Gate gate = new_gate();
  free_behind(gate, 0, kAboveWatermark);
  gate.open();
  as_task(0, [] { fence(); });
  use(1, {kAboveWatermark});
  EXPECT_EQ(held(), kAboveWatermark);
}

TEST_F(Settling, ACacheCanBeEmptiedWhileItsTaskIsUsingIt) {
  use(0, {kAboveWatermark, KiB});
  use(1, {});
  const std::uint64_t held_before = held();
  std::latch is_busy{1};
  std::jthread owner{[&](const std::stop_token& stop) {
    use(0, {KiB});
    is_busy.count_down();
    while (!stop.stop_requested()) use(0, {KiB});
  }};
  is_busy.wait();
  use(1, {kWatermark});
  owner.request_stop();
  owner.join();
  EXPECT_EQ(held(), held_before);
  EXPECT_EQ(pool_stats(gpu()).live_blocks, 0U);
}

TEST_F(Settling, ManyTasksWhoseSizesVaryHoldNoMoreAfterTenTimesTheItems) {
  constexpr std::size_t kTasks = 32;
  constexpr std::size_t kItems = 10'000;
  std::minstd_rand random{5};  // NOLINT(cert-msc*): seeded on purpose
  std::uint64_t held_early = 0;
  for (std::size_t item = 0; item < kItems; ++item) {
    if (item == kItems / 10) held_early = held();
    const std::size_t count = 36'000 + random() % 54'000;
    use(item % kTasks, {4 * count, 4 * count, 12 * count, 4 * count, 5 * count});
  }
  EXPECT_EQ(held(), held_early);
  // The end of a plain slab is often too short for a block.
  EXPECT_LE(held(), kTasks * 29 * 90'000 * (maps_slabs() ? 6 : 7) / 4);
  EXPECT_LE(counters(gpu()).pool_misses, kItems / 20);
}

}  // namespace
}  // namespace apse::test
