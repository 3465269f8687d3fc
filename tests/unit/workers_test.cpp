// The team that runs loops on the CPU, with more threads than a test machine may have.
#include "base/workers.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <latch>
#include <stdexcept>
#include <thread>
#include <vector>

namespace apse::test {
namespace {

TEST(Workers, RunEachIterationOnce) {
  for (const int threads : {1, 2, 3, 7}) {
    impl::Workers team{threads};
    for (const std::uint64_t count : {0U, 1U, 2U, 6U, 7U, 8U, 111U, 113U, 10'007U}) {
      std::vector<std::atomic<int>> visits(count);
      team.run(count, [&](std::uint64_t first, std::uint64_t last) {
        for (; first < last; ++first) ++visits.at(first);
      });
      EXPECT_EQ(std::count(visits.begin(), visits.end(), 1), count) << threads << " threads";
    }
  }
}

TEST(Workers, TakeOverTheShareOfOneThatIsHeldUp) {
  constexpr std::int64_t kCount = 30;
  impl::Workers team{3};
  std::latch others_done{kCount - 1};
  team.run(kCount, [&](std::uint64_t first, std::uint64_t last) {
    ASSERT_EQ(last, first + 1);
    first == 0 ? others_done.wait() : others_done.count_down();
  });
  EXPECT_TRUE(others_done.try_wait());
}

TEST(Workers, RunNestedLoopsForMoreCallersThanGetHelp) {
  constexpr int kCallers = 20;
  impl::Workers team{2};
  std::latch all_running{kCallers};
  std::atomic<std::uint64_t> done{0};
  const auto inner = [&](std::uint64_t first, std::uint64_t last) { done += last - first; };
  const auto outer = [&](std::uint64_t first, std::uint64_t /*last*/) {
    if (first == 0) all_running.arrive_and_wait();
    team.run(100, inner);
  };
  std::vector<std::jthread> callers(kCallers);
  for (std::jthread& caller : callers) caller = std::jthread{[&] { team.run(3, outer); }};
  callers.clear();
  EXPECT_EQ(done, kCallers * 3U * 100U);
}

TEST(Workers, RethrowAndThenRunTheNextLoop) {
  impl::Workers team{3};
  const auto throw_at_the_end = [](std::uint64_t /*first*/, std::uint64_t last) {
    if (last == 1'000) throw std::range_error{"the last"};
  };
  EXPECT_THROW(team.run(1'000, throw_at_the_end), std::range_error);
  std::atomic<std::uint64_t> done{0};
  team.run(1'000, [&](std::uint64_t first, std::uint64_t last) { done += last - first; });
  EXPECT_EQ(done, 1'000U);
}

}  // namespace
}  // namespace apse::test
