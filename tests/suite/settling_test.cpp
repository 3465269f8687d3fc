// When a pool takes back other tasks' cached blocks, and when it grows instead.
#include <apse/scheduler.h>

#include <apse/counters.hpp>
#include <random>

#include "tests/support/runtime_test.hpp"

namespace apse::test {
namespace {

/// Its tasks take turns on one thread, so every run is the same.
class Settling : public RuntimeTest {
 protected:
  void TearDown() override {
    for (apse_task* const task : tasks_) EXPECT_OK(apse_task_destroy(task));
    RuntimeTest::TearDown();
  }

  /// Has the task allocate all of `sizes` and free them again.
  void use(std::size_t task, const std::vector<std::size_t>& sizes) {
    while (tasks_.size() <= task) check(apse_task_create(nullptr, &tasks_.emplace_back()));
    check(apse_task_attach(tasks_[task]));
    std::vector<apse_ptr> blocks;
    blocks.reserve(sizes.size());
    for (const std::size_t bytes : sizes) blocks.push_back(allocate(gpu(), bytes));
    for (const apse_ptr block : blocks) check(apse_free(block));
    apse_task_detach();
  }

  void settle(std::size_t task, std::size_t bytes, int rounds = 100) {
    for (int round = 0; round < rounds; ++round) use(task, {bytes});
  }

  static std::uint64_t held() { return pool_stats(gpu()).held_bytes; }

 private:
  std::vector<apse_task*> tasks_;
};

TEST_F(Settling, APoolThatIsWarmingUpLeavesEachTaskItsBlocks) {
  use(0, {4 * MiB});
  use(1, {4 * MiB});
  EXPECT_EQ(held(), 8 * MiB);
}

TEST_F(Settling, ASettledPoolServesARareRequestFromAnotherTasksCache) {
  settle(0, 4 * MiB);
  use(1, {4 * MiB});
  EXPECT_EQ(held(), 4 * MiB);
}

TEST_F(Settling, ARequestThatNoCacheCouldServeEmptiesNone) {
  settle(0, 4 * MiB);
  use(1, {6 * MiB});
  EXPECT_EQ(held(), 10 * MiB);
}

TEST_F(Settling, TasksThatKeepTakingEachOthersBlocksSoonGetTheirOwn) {
  settle(0, 4 * MiB, 20'000);
  const std::uint64_t misses = counters(gpu()).pool_misses;
  for (std::size_t round = 0; round < 1000; ++round) use(round % 2, {4 * MiB});
  EXPECT_EQ(held(), 8 * MiB);
  EXPECT_LE(counters(gpu()).pool_misses - misses, 100U);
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
  EXPECT_LE(held(), kTasks * 29 * 90'000 * 3 / 2);
  EXPECT_LE(counters(gpu()).pool_misses, kItems / 20);
}

}  // namespace
}  // namespace apse::test
