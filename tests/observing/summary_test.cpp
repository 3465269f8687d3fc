#include <apse/trace.h>

#include <apse/graph.hpp>

#include "runtime/task/current_task.hpp"
#include "tests/support/kernels.hpp"
#include "tests/support/runtime_test.hpp"

namespace apse::test {
namespace {

class Summary : public RuntimeTest {
 protected:
  void SetUp() override {
    const ScopedVariable variable{"APSE_SUMMARY", " Yes "};
    restart();
    check(apse_set_line("user.c", 12));
  }

  std::string printed() {
    ::testing::internal::CaptureStderr();
    stop();
    return ::testing::internal::GetCapturedStderr();
  }

  void expect_advice(const std::string& words) {
    const std::string text = printed();
    const std::size_t first = text.find("user.c:12: ");
    EXPECT_NE(first, std::string::npos) << text;
    EXPECT_EQ(first, text.find("user.c:12: " + words)) << text;
    EXPECT_EQ(first, text.rfind("user.c:12: ")) << text;
  }
};

TEST_F(Summary, PointsAtTinyGets) {
  const apse_ptr block = allocate(gpu(), 8);
  for (int round = 0; round < 1'000; ++round) read_bytes(block, 8);
  expect_advice("1000 tiny gets");
}

TEST_F(Summary, TakesAGetAfterALaunchForAResultButNotTheNextOne) {
  const apse_ptr block = allocate(gpu(), 8);
  for (int round = 0; round < 1'000; ++round) {
    on(gpu(), [] {
      do_nothing();
      do_nothing();
    });
    read_bytes(block, 8);
    read_bytes(block, 8);
  }
  expect_advice("1000 tiny gets");
}

TEST_F(Summary, PointsAtLargePageableCopies) {
  const apse_ptr block = allocate(gpu(), 8 * MiB);
  for (int round = 0; round < 8; ++round) read_bytes(block, 8 * MiB);
  expect_advice("large copies of pageable memory moved 64 MiB");
}

TEST_F(Summary, PointsAtAWaitAfterEveryLaunch) {
  for (int round = 0; round <= 100; ++round) on(gpu(), do_nothing);
  expect_advice("the task waited 100 times");
}

TEST_F(Summary, TakesAReplayForAllOfItsLaunches) {
  graph steps;
  on(gpu(), [&] {
    steps.record([] {
      do_nothing();
      do_nothing();
    });
  });
  for (int round = 0; round < 150; ++round) on(gpu(), [&] { steps.replay(); });
  EXPECT_NE(printed().find("None of the usual mistakes"), std::string::npos);
}

TEST_F(Summary, PointsAtAPoolThatKeepsGrowing) {
  for (int round = 0; round < 20; ++round) allocate(gpu(), 2 * MiB);
  if (!maps_slabs()) GTEST_SKIP() << "plain slabs come in larger steps";
  expect_advice("the pool had no room 4 times");
}

// GlobalRequests checks what a loop counts. To wait for so many replies here would take long.
TEST_F(Summary, PointsAtKernelsThatWaitForOtherPlaces) {
  impl::current_task().timeline.counters.count_requests(0, {MiB / 4, 2 * MiB}, MiB);
  const std::string text = printed();
  for (const char* const words : {"kernel request", "kernels waited for 1 MiB", "gather()"})
    EXPECT_NE(text.find(words), std::string::npos) << text;
}

TEST_F(Summary, PointsAtKernelsThatUpdateOtherPlaces) {
  impl::current_task().timeline.counters.count_requests(0, {MiB, 8 * MiB}, 0);
  const std::string text = printed();
  EXPECT_NE(text.find("kernels wrote or updated 8 MiB"), std::string::npos) << text;
  EXPECT_EQ(text.find("kernels waited"), std::string::npos) << text;
}

TEST_F(Summary, HasOnlyCountersForAGoodProgram) {
  const apse_ptr pinned = allocate(host, MiB);
  for (int round = 0; round < 150; ++round) {
    on(gpu(), [&] {
      const apse_ptr block = allocate(gpu(), MiB);
      check(apse_copy(block, pinned, MiB));
      do_nothing();
      do_nothing();
      check(apse_free(block));
    });
  }
  const std::string text = printed();
  for (const char* const words : {" 300 ", "upload", "150 MiB", "None of the usual mistakes"}) {
    EXPECT_NE(text.find(words), std::string::npos) << text;
  }
}

}  // namespace
}  // namespace apse::test
