// A task's order, its places, and what it waits for.
#include <array>
#include <cstring>
#include <latch>
#include <thread>

#include "tests/support/kernels.hpp"
#include "tests/support/runtime_test.hpp"

namespace apse::test {
namespace {

using Order = RuntimeTest;

TEST_F(Order, HereIsRightAtEachDepthAndOnEachReturn) {
  const std::int32_t gpus = host.gpu_count();
  const auto expect_at = [&](place where) {
    EXPECT_EQ(here(), where);
    EXPECT_EQ(here().gpu_count(), gpus);
    EXPECT_EQ(here().host(), host);
  };
  expect_at(host);
  on(gpu(0), [&] {
    expect_at(gpu(0));
    on(gpu(1), [&] {
      expect_at(gpu(1));
      on(host, [&] { expect_at(host); });
      expect_at(gpu(1));
      EXPECT_THROW(on(host, [] { throw std::logic_error{"out"}; }), std::logic_error);
      expect_at(gpu(1));
    });
    expect_at(gpu(0));
  });
  expect_at(host);
  EXPECT_GT(gpus, 0);
}

TEST_F(Order, AMoveDoesNotWaitAndLastsUntilItsOnEnds) {
  on(gpu(0), [&] {
    const Gate gate = new_gate();
    gate.hold(gpu(0));
    EXPECT_OK(apse_move(host));
    EXPECT_OK(apse_move(gpu(1)));
    EXPECT_EQ(apse_move({0, APSE_MAX_SUBLOCALES}), APSE_ERR_INVALID);
    EXPECT_EQ(here(), gpu(1));
    gate.open();
  });
  EXPECT_EQ(here(), host);
}

TEST_F(Order, OnHandsBackValuesAndReferences) {
  int value = 4;
  EXPECT_EQ(on(gpu(), [] { return here(); }), gpu());
  EXPECT_EQ(&on(gpu(), [&]() -> int& { return value; }), &value);
  EXPECT_EQ(*on(gpu(), [] { return std::make_unique<int>(5); }), 5);
}

TEST_F(Order, OperationsOnDifferentGpusTakeEffectInProgramOrder) {
  const array<std::int64_t> ones(100, 1);
  array<std::int64_t> first = array_on(gpu(0), 100, 0);
  array<std::int64_t> second = array_on(gpu(1), 100, 0);
  const Gate gate = new_gate();
  gate.hold(gpu(0));
  first = ones;
  second = first;
  ASSERT_OK(apse_enter(gpu(1)));
  add_to_each(second.view(), 10);
  EXPECT_FALSE(event::record().done());
  gate.open();
  ASSERT_OK(apse_leave());
  EXPECT_EQ(read_numbers(second), Numbers(100, 11));
}

TEST_F(Order, PutOfLittleReturnsAtOnceAndItsSourceMayBeReused) {
  Bytes pageable(4 * KiB);
  const apse_ptr pinned = allocate(host, 4 * KiB);
  const apse_ptr device = allocate(gpu(), 8 * KiB);
  const Gate gate = new_gate();
  gate.hold(gpu());
  std::size_t offset = 0;
  for (std::uint8_t* const source : {pageable.data(), bytes_at(pinned)}) {
    std::memset(source, 1, 4 * KiB);
    ASSERT_OK(apse_put(device + offset, source, 4 * KiB));
    std::memset(source, 2, 4 * KiB);
    offset += 4 * KiB;
  }
  gate.open();
  EXPECT_EQ(read_bytes(device, 8 * KiB), Bytes(8 * KiB, 1));
}

TEST_F(Order, PutOfMuchPageLockedMemoryReturnsOnlyOnceItWasRead) {
  const apse_ptr source = allocate_filled(host, MiB, 1);
  const apse_ptr device = allocate(gpu(), MiB);
  const Gate gate = new_gate();
  gate.hold(gpu());
  expect_to_wait_for(gate, [&] { ASSERT_OK(apse_put(device, bytes_at(source), MiB)); });
  std::memset(bytes_at(source), 2, MiB);
  EXPECT_EQ(read_bytes(device, MiB), Bytes(MiB, 1));
}

TEST_F(Order, PutSeesWhatAnEarlierKernelWritesToItsSource) {
  array<std::int64_t> source(8, 1);
  const view<std::int64_t> numbers = source.view();
  const array<std::int64_t> device = array_on(gpu(), 8, 0);
  const Gate gate = new_gate();
  on(gpu(), [&] {
    gate.hold(gpu());
    add_to_each(numbers, 1);
    expect_to_wait_for(gate, [&] { ASSERT_OK(apse_put(device.ptr(), numbers.data(), 64)); });
  });
  EXPECT_EQ(read_numbers(device), Numbers(8, 2));
}

TEST_F(Order, GetReturnsWithTheData) {
  const apse_ptr device = allocate(gpu(), 64);
  const apse_ptr pinned = allocate(host, 64);
  Bytes pageable(64);
  std::uint8_t value = 0;
  for (std::uint8_t* const target : {pageable.data(), bytes_at(pinned)}) {
    const Gate gate = new_gate();
    gate.hold(gpu());
    ASSERT_OK(apse_fill(device, &++value, 1, 64));
    expect_to_wait_for(gate, [&] { ASSERT_OK(apse_get(target, device, 64)); });
    EXPECT_EQ(Bytes(target, target + 64), Bytes(64, value));
  }
}

TEST_F(Order, CopyIsDoneWithOrdinaryMemoryOnReturn) {
  Bytes ordinary_bytes(MiB, 1);
  const apse_ptr device = allocate(gpu(), MiB);
  const Gate gate = new_gate();
  gate.hold(gpu());
  expect_to_wait_for(gate, [&] {
    ASSERT_OK(apse_copy(device, ordinary(ordinary_bytes.data()), MiB));
    std::memset(ordinary_bytes.data(), 2, MiB);
    ASSERT_OK(apse_copy(ordinary(ordinary_bytes.data()), device, MiB));
  });
  EXPECT_EQ(ordinary_bytes, Bytes(MiB, 1));
}

TEST_F(Order, FenceBarrierAndTheEndOfOnWaitForTheTasksWork) {
  const std::array<std::function<void()>, 4> waits{fence, barrier, [] { on(host, [] {}); },
                                                   [] { run([] {}); }};
  for (const auto& wait : waits) {
    const Gate gate = new_gate();
    gate.hold(gpu());
    expect_to_wait_for(gate, wait);
  }
}

TEST_F(Order, TheEndOfAThreadWaitsForItsWork) {
  const Gate gate = new_gate();
  expect_to_wait_for(gate, [&] { as_another_task([&] { gate.hold(gpu()); }); });
}

TEST_F(Order, NoTaskWaitsForAnothersWorkOnTheSameGpu) {
  SKIP_UNLESS_STREAMS_OVERLAP();
  const Gate gate = new_gate();
  gate.hold(gpu());
  as_another_task([&] {
    array<std::int64_t> numbers = array_on(gpu(), 1000, 1);
    on(gpu(), [&] { add_to_each(numbers.view(), 1); });
    fence();
    EXPECT_EQ(read_numbers(numbers), Numbers(1000, 2));
    numbers = {};
    // Freeing a plain slab waits for the whole card.
    if (!maps_slabs()) return;
    trim(gpu());
    trim(host);
  });
  EXPECT_FALSE(event::record().done());
}

TEST_F(Order, WaitingWithNothingQueuedCostsNoDriverCall) {
  on(gpu(), do_nothing);
  probe.reset_counts();
  fence();
  on(gpu(), [] { on(host, [] {}); });
  begin_on(gpu(), [] {}).wait();
  coforall(3, [](std::int64_t /*index*/) { on(gpu(), fence); });
  EXPECT_EQ(probe.all_calls(), 0U);
}

TEST_F(Order, AChainOnOneStreamRecordsNoEvent) {
  on(gpu(), [] {
    for (int i = 0; i < 100; ++i) do_nothing();
  });
  EXPECT_EQ(probe.count(Call::launch), 100U);
  EXPECT_EQ(probe.count(Call::record), 0U);
  EXPECT_EQ(probe.count(Call::wait_stream), 1U);
}

TEST_F(Order, AHostForallFollowsTheTasksCopies) {
  array<std::int64_t> numbers(1000, 0);
  const view<std::int64_t> taken_earlier = numbers.view();
  const array<std::int64_t> device = array_on(gpu(), 1000, 5);
  const Gate gate = new_gate();
  gate.hold(gpu());
  numbers = device;
  expect_to_wait_for(gate, [&] { add_to_each(taken_earlier, 1); });
  EXPECT_EQ(read_numbers(numbers), Numbers(1000, 6));
}

TEST_F(Order, PutAndGetWaitForAnotherTasksCopies) {
  const apse_ptr device = allocate_filled(gpu(), 64, 1);
  const apse_ptr other = allocate(gpu(), 64);
  const apse_ptr pinned = allocate_filled(host, 64, 2);

  const Gate writing = new_gate();
  writing.hold(gpu());
  ASSERT_OK(apse_copy(pinned, device, 64));
  expect_to_wait_for(writing, [&] {
    as_another_task([&] {
      ASSERT_OK(apse_put(other, bytes_at(pinned), 64));
      EXPECT_EQ(read_bytes(other, 64), Bytes(64, 1));
    });
  });

  const apse_ptr threes = allocate_filled(gpu(), 64, 3);
  const Gate reading = new_gate();
  reading.hold(gpu());
  ASSERT_OK(apse_copy(other, pinned, 64));
  expect_to_wait_for(reading, [&] {
    as_another_task([&] { ASSERT_OK(apse_get(bytes_at(pinned), threes, 64)); });
  });
  EXPECT_EQ(read_bytes(other, 64), Bytes(64, 1));
  EXPECT_EQ(read_bytes(pinned, 64), Bytes(64, 3));
}

TEST_F(Order, TasksThatUseDifferentPartsOfABlockDoNotWaitForEachOther) {
  const apse_ptr device = allocate_filled(gpu(), 64, 1);
  const apse_ptr shared = allocate_filled(host, 128, 2);
  new_gate().hold(gpu());
  ASSERT_OK(apse_copy(shared, device, 64));
  as_another_task([&] {
    ASSERT_OK(apse_get(bytes_at(shared) + 64, device, 64));
    EXPECT_EQ(read_bytes(shared + 64, 64), Bytes(64, 1));
  });
  EXPECT_FALSE(event::record().done());
}

TEST_F(Order, AFailedWaitStillLeavesThePlaceAndCanBeRepeated) {
  ASSERT_OK(apse_enter(gpu()));
  do_nothing();
  probe.fail_next(Call::wait_stream);
  EXPECT_TRUE(failed(apse_leave(), APSE_ERR_BACKEND, {"apse_leave", "planted"}));
  EXPECT_EQ(here(), host);
  fence();
  EXPECT_EQ(probe.count(Call::wait_stream), 2U);
}

TEST_F(Order, ACopyBetweenPageLockedBlocksIsQueuedToo) {
  array<std::int64_t> first(100, 0);
  array<std::int64_t> second(100, 0);
  const array<std::int64_t> device = array_on(gpu(), 100, 4);
  const Gate gate = new_gate();
  gate.hold(gpu());
  first = device;
  second = first;
  expect_to_wait_for(gate, [&] { EXPECT_EQ(second[99], 4); });
}

TEST_F(Order, WhatTheHelpersOfAHostForallQueueIsJoined) {
  restart([](apse_config& config) { config.host_threads = 2; });
  const Gate gate = new_gate();
  const std::thread::id caller = std::this_thread::get_id();
  std::latch both{2};
  expect_to_wait_for(gate, [&] {
    forall(2, [&](std::int64_t /*index*/) {
      both.arrive_and_wait();
      if (std::this_thread::get_id() != caller) gate.hold(gpu());
    });
    fence();
  });
}

}  // namespace
}  // namespace apse::test
