// Events between tasks.
#include <thread>

#include "tests/support/kernels.hpp"
#include "tests/support/runtime_test.hpp"

namespace apse::test {
namespace {

using Events = RuntimeTest;

TEST_F(Events, OneWithNoWorkBehindItIsComplete) {
  EXPECT_TRUE(event{}.done());
  EXPECT_TRUE(event::record().done());
  event{}.wait();
  follow(event{});
  EXPECT_EQ(probe.all_calls(), 0U);
}

TEST_F(Events, AnyTaskCanAskAndWait) {
  const Gate gate = new_gate();
  gate.hold(gpu());
  const event held = event::record();
  EXPECT_FALSE(held.done());
  as_another_task([&] {
    EXPECT_FALSE(held.done());
    expect_to_wait_for(gate, [&] { held.wait(); });
    EXPECT_TRUE(held.done());
  });
  EXPECT_TRUE(held.done());
}

TEST_F(Events, WorkQueuedAfterOneIsNotWaitedFor) {
  const Gate first = new_gate();
  first.hold(gpu());
  const event early = event::record();
  new_gate().hold(gpu());
  first.open();
  as_another_task([&] { early.wait(); });
  EXPECT_TRUE(early.done());
  EXPECT_FALSE(event::record().done());
}

TEST_F(Events, AnotherTaskFollowsOneWithoutWaiting) {
  array<std::int64_t> source = array_on(gpu(0), 100, 0);
  array<std::int64_t> target = array_on(gpu(1), 100, 0);
  const Gate gate = new_gate();
  gate.hold(gpu(0));
  source.fill(7);
  const event filled = event::record();
  as_another_task([&] {
    follow(filled);
    target = source;
    EXPECT_FALSE(event::record().done());
    gate.open();
    EXPECT_EQ(read_numbers(target), Numbers(100, 7));
  });
}

TEST_F(Events, AFenceAndTheEndOfAnOnOrATaskWaitForWhatTheTaskFollows) {
  const std::vector<std::function<void()>> waits{fence, [] { on(host, [] {}); }, [] {}};
  for (std::size_t way = 0; way < waits.size(); ++way) {
    const Gate gate = new_gate();
    gate.hold(gpu());
    const event held = event::record();
    expect_to_wait_for(gate, [&] {
      as_another_task([&] {
        follow(held);
        waits[way]();
        EXPECT_TRUE(gate.is_open() || way + 1 == waits.size());
      });
    });
  }
}

TEST_F(Events, OneStandsForAllThatTheTaskFollows) {
  const Gate first = new_gate();
  const Gate second = new_gate();
  const event a = begin_on(gpu(0), [&] { first.hold(gpu(0)); });
  const event b = begin_on(gpu(1), [&] { second.hold(gpu(1)); });
  follow(a);
  follow(b);
  const event both = event::record();
  first.open();
  a.wait();
  EXPECT_FALSE(both.done());
  expect_to_wait_for(second, [&] { both.wait(); });
}

TEST_F(Events, DriverEventsAreReused) {
  on(gpu(), [] {
    for (int i = 0; i < 1000; ++i) {
      do_nothing();
      const event first = event::record();
      do_nothing();
      first.wait();
    }
  });
  EXPECT_EQ(probe.count(Call::record), 1000U);
  EXPECT_EQ(probe.count(Call::create_event), 1U);
}

TEST_F(Events, ManyTasksWaitForEventsOfOneBusyStream) {
  array<std::int64_t> counter = array_on(gpu(), 1, 0);
  std::vector<event> steps;
  ASSERT_OK(apse_enter(gpu()));
  for (int i = 0; i < 200; ++i) {
    add_to_each(counter.view(), 1);
    steps.push_back(event::record());
  }
  {
    const std::jthread waiters{[&] {
      coforall(4, [&](std::int64_t /*index*/) {
        for (const event step : steps) {
          step.wait();
          EXPECT_TRUE(step.done());
        }
      });
    }};
    for (int i = 0; i < 200; ++i) {
      add_to_each(counter.view(), 1);
      static_cast<void>(event::record());
    }
  }
  ASSERT_OK(apse_leave());
  EXPECT_EQ(read_numbers(counter), Numbers{400});
}

TEST_F(Events, AMadeUpOrStaleOneIsRefused) {
  EXPECT_TRUE(failed(apse_event_wait({{123, 456}}), APSE_ERR_INVALID, {"no event"}));
  const event stale = begin_on(gpu(), [&] { new_gate().hold(gpu()); });
  restart();
  on(gpu(), do_nothing);
  EXPECT_TRUE(throws([&] { stale.wait(); }, APSE_ERR_INVALID, {"apse_finalize"}));
}

}  // namespace
}  // namespace apse::test
