// What fails an item, and what fails the run.
#include <stdexcept>

#include "base/failure.hpp"
#include "tests/flow/flow_test.hpp"
#include "tests/suite/image_fixture.hpp"

namespace apse::test {
namespace {

TEST_F(Flow, AnItemThatThrowsFailsAloneReachesNoConsumerAndFreesItsMemory) {
  const std::uint64_t before = live_blocks();
  flow::job job = chain_of(20);
  job.add("fragile").both([](flow::item it, const First& first) {
    auto third = shift<Third>(first, 1);
    if (it.number == 3) throw std::runtime_error{"torn \xFF page"};
    return flow::then([it, held = std::move(third)]() mutable {
      if (it.number == 7) static_cast<void>(array<char>(std::int64_t{1} << 60, uninitialized));
      return std::move(held);
    });
  });
  job.add("read").cpu([](const Third& /*third*/) {});
  for (const char* const setting : {"device=gpu", "device=cpu"}) {
    job.set(setting);
    const flow::report report = job.run();
    EXPECT_EQ(report.failed, 2);
    EXPECT_EQ(firsts_in(report), firsts_of(20, 110) - 113 - 117);
    EXPECT_EQ(report.failures.at(1).status, APSE_ERR_NO_MEMORY);
    EXPECT_TRUE(throws([&] { report.expect_success(); }, APSE_ERR_USER,
                       {"2 of 20 items", "item 3, in 'fragile': torn"}));
    EXPECT_EQ(live_blocks(), before);
  }
}

TEST_F(Flow, TheReportListsOnlyTheFirstFailures) {
  flow::job job = job_of(150);
  job.add("always").cpu([] { throw std::logic_error{"no"}; });
  const flow::report report = job.run();
  EXPECT_EQ(report.failed, 150);
  ASSERT_EQ(report.failures.size(), flow::report::most_failures);
  EXPECT_EQ(report.failures.back().item, 99);
}

using FlowHalt = ImageTest;

TEST_F(FlowHalt, AKernelThatHaltsFailsItsItemAndNotTheNextOnItsStream) {
  flow::job job = job_of(6, {.in_flight = 1});
  job.add("first").gpu([&](flow::item it, const Raw& raw) {
    const std::int32_t code = it.number == 1 ? 9 : 0;
    const std::int32_t line = 1;
    check(launch("halt_with", {kHaltArgument, argument(code), argument(line)}, line_of(1, 1)));
    return shift<First>(raw, 0);
  });
  job.add("sum").cpu(sum_up<First>);
  const flow::report report = job.run();
  EXPECT_EQ(firsts_in(report), firsts_of(6, 0) - 1);
  EXPECT_TRUE(
      throws([&] { report.expect_success(); }, APSE_ERR_HALT, {"1 of 6", "item 1", "code 9"}));
}

TEST_F(Flow, WhatTheSourceThrowsEndsTheRunOnceItsItemsAreOver) {
  std::atomic<int> finished{0};
  flow::job job;
  job.source("raw", [](std::int64_t number) {
    if (number == 5) throw std::range_error{"truncated"};
    return std::optional{Raw{array<std::int64_t>(kLength, number)}};
  });
  job.add("first").gpu(shift<First, Raw>).parameter("amount", 1);
  job.add("count").cpu([&](const First& /*first*/) { ++finished; });
  EXPECT_THROW(static_cast<void>(job.run()), std::range_error);
  EXPECT_EQ(finished, 5);
}

TEST_F(Flow, AFaultWakesEveryWaitingItemAndEndsAnEndlessRun) {
  SKIP_UNLESS_STREAMS_OVERLAP();
  const Gate gate = new_gate();
  const std::uint64_t before = live_blocks();
  std::atomic<int> waiting{0};
  const auto fault = [&] {
    if (waiting >= 4 && !gate.is_open()) impl::fail(APSE_ERR_BACKEND, "the card fell off the bus");
  };
  const std::array asks{Call::stream_done, Call::event_done, Call::wait_stream, Call::wait_event};
  for (const Call call : asks) probe.before(call, fault);
  flow::job job = job_of(INT64_MAX, {.in_flight = 4});
  job.add("split").gpu([&](const Raw& raw) {
    gate.hold_by_kernel();
    ++waiting;
    return flow::then(
        [held = shift<First>(raw, 1)] { ADD_FAILURE() << "continued after a fault"; });
  });
  EXPECT_TRUE(
      throws([&] { static_cast<void>(job.run()); }, APSE_ERR_BACKEND, {"GPU", "fell off the bus"}));
  EXPECT_EQ(waiting, 4);
  gate.open();
  for (const Call call : asks) probe.before(call, {});
  EXPECT_EQ(live_blocks(), before);
}

}  // namespace
}  // namespace apse::test
