// Freed memory is not handed out while queued work still uses it.
#include <thread>

#include "tests/support/kernels.hpp"
#include "tests/support/runtime_test.hpp"

namespace apse::test {
namespace {

using Reuse = RuntimeTest;

TEST_F(Reuse, AnotherTasksQueuedReadOfTheInteriorSeesTheOldBytes) {
  for (const place where : {host, gpu()}) {
    const apse_ptr block = allocate_filled(where, 4 * KiB, 0x11);
    const apse_ptr seen = allocate(gpu(), 512);
    const Gate gate = new_gate();
    gate.hold(gpu());
    ASSERT_OK(apse_copy(seen, block + 512, 512));
    as_another_task([&] {
      ASSERT_OK(apse_free(block));
      EXPECT_NE(allocate_filled(where, 4 * KiB, 0x22).addr, block.addr);
    });
    gate.open();
    EXPECT_EQ(read_bytes(seen, 512), Bytes(512, 0x11));
  }
}

TEST_F(Reuse, GatheringFreeBlocksLeavesOneWithAPendingWriteAlone) {
  if (!maps_slabs()) {
    GTEST_SKIP() << "freeing a plain slab would wait for the gate";
  }
  const apse_ptr x = allocate(gpu(), MiB);
  const Gate gate = new_gate();
  gate.hold(gpu());
  const std::uint8_t old_value = 0xAA;
  ASSERT_OK(apse_fill(x, &old_value, 1, MiB));
  ASSERT_OK(apse_free(x));
  as_another_task([] {
    check(apse_free(allocate(gpu(), 32 * MiB)));
    trim(gpu());
  });
  apse_ptr fresh{};
  as_another_task([&] { fresh = allocate_filled(gpu(), MiB, 0xCC); });
  gate.open();
  fence();
  EXPECT_EQ(read_bytes(fresh, MiB), Bytes(MiB, 0xCC));
}

// Streams are never destroyed; what stands for a recycled handle is a stream that changes hands.
TEST_F(Reuse, ANewOwnerOfAStreamCannotTouchABlockBeforeTheOldWork) {
  const Gate gate = new_gate();
  const std::uint8_t old_value = 0xAA;
  const std::uint8_t new_value = 0xCC;
  for (int i = 0; i < APSE_MAX_INDEPENDENT_BRANCHES; ++i) {
    begin_on(gpu(), [&] {
      const apse_ptr block = allocate(gpu(), 4 * KiB + (i == 0 ? 0 : 64 * KiB << (i % 4)));
      gate.hold(gpu());
      check(apse_fill(block, &old_value, 1, 4 * KiB));
      check(apse_free(block));
    });
  }
  apse_ptr again{};
  const std::uint64_t streams = probe.count(Call::create_stream);
  begin_on(gpu(), [&] {
    again = allocate(gpu(), 4 * KiB);
    check(apse_fill(again, &new_value, 1, 4 * KiB));
  });
  EXPECT_EQ(probe.count(Call::create_stream), streams);
  gate.open();
  fence();
  EXPECT_EQ(read_bytes(again, 4 * KiB), Bytes(4 * KiB, new_value));
}

TEST_F(Reuse, ADeviceBlockIsReusedAtOnceOnItsOwnStream) {
  ASSERT_OK(apse_enter(gpu()));
  const Gate gate = new_gate();
  gate.hold(gpu());
  const apse_ptr first = allocate(gpu(), 80'000);
  add_to_each({reinterpret_cast<std::int64_t*>(first.addr), 1}, 0);
  ASSERT_OK(apse_free(first));
  probe.reset_counts();
  for (int round = 0; round < 100; ++round) {
    array<std::int64_t> temporary(10'000, uninitialized);
    ASSERT_EQ(temporary.ptr().addr, first.addr);
    add_to_each(temporary.view(), 0);
  }
  EXPECT_EQ(probe.all_calls(), probe.count(Call::launch));
  gate.open();
  ASSERT_OK(apse_leave());
}

TEST_F(Reuse, AnotherTasksCopyIntoABlockTakenEarlyFollowsItsOldWork) {
  const apse_ptr twos = allocate_filled(host, 4 * KiB, 2);
  const apse_ptr first = allocate(gpu(), 4 * KiB);
  const Gate gate = new_gate();
  gate.hold(gpu());
  const std::uint8_t one = 1;
  ASSERT_OK(apse_fill(first, &one, 1, 4 * KiB));
  ASSERT_OK(apse_free(first));
  const apse_ptr again = allocate(gpu(), 4 * KiB);
  ASSERT_EQ(again.addr, first.addr);
  expect_to_wait_for(gate,
                     [&] { as_another_task([&] { check(apse_copy(again, twos, 4 * KiB)); }); });
  EXPECT_EQ(read_bytes(again, 4 * KiB), Bytes(4 * KiB, 2));
}

TEST_F(Reuse, APageLockedBlockWaitsForItsCopyButNotForLaterWork) {
  const apse_ptr device = allocate(gpu(), 4 * KiB);
  const apse_ptr block = allocate(host, 4 * KiB);
  const Gate before = new_gate();
  before.hold(gpu());
  ASSERT_OK(apse_copy(device, block, 4 * KiB));
  ASSERT_OK(apse_free(block));
  new_gate().hold(gpu());
  EXPECT_NE(allocate(host, 4 * KiB).addr, block.addr);
  before.open();
  // Were it waiting for the second gate too, that would time out.
  while (pool_stats(host).pending_bytes > 0) std::this_thread::yield();
  EXPECT_EQ(allocate(host, 4 * KiB).addr, block.addr);
}

TEST_F(Reuse, ABlockWaitsForTheKernelsOfTheTaskThatFreesIt) {
  array<std::int64_t> seen = array_on(gpu(), 512, 0);
  for (const place where : {host, gpu()}) {
    const Gate gate = new_gate();
    apse_ptr old{};
    {
      const array<std::int64_t> source = array_on(where, 512, 4);
      old = source.ptr();
      begin_on(gpu(), [&] {
        gate.hold(gpu());
        copy_each(seen.view(), source.view());
      });
    }
    EXPECT_NE(array_on(where, 512, 5).ptr().addr, old.addr);
    gate.open();
    fence();
    EXPECT_EQ(read_numbers(seen), Numbers(512, 4));
  }
}

TEST_F(Reuse, ABlockThatAChildFreesWaitsForItsParentsKernels) {
  const apse_ptr block = allocate(gpu(), 4 * KiB);
  ASSERT_OK(apse_enter(gpu()));
  const Gate gate = new_gate();
  gate.hold_by_kernel();
  coforall(1, [&](std::int64_t /*index*/) { check(apse_free(block)); });
  EXPECT_EQ(pool_stats(gpu()).pending_bytes, 4 * KiB);
  gate.open();
  ASSERT_OK(apse_leave());
  EXPECT_EQ(pool_stats(gpu()).pending_bytes, 0U);
}

TEST_F(Reuse, ATaskThatRunsAheadOfItsGpuIsSlowedDown) {
  const apse_ptr device = allocate(gpu(), MiB);
  const Gate gate = new_gate();
  gate.hold(gpu());
  // Unhindered, these rounds would be over long before the gate opens, and would hold 500 MiB.
  expect_to_wait_for(gate, [&] {
    for (int round = 0; round < 500; ++round) {
      const apse_ptr block = allocate(host, MiB);
      check(apse_copy(device, block, 4 * KiB));
      check(apse_free(block));
    }
  });
  EXPECT_LE(pool_stats(host).peak_held_bytes, 200 * MiB);
}

TEST_F(Reuse, AKernelHoldsUpNoBlockThatWasAllocatedAfterIt) {
  const Gate gate = new_gate();
  begin_on(gpu(), [&] { gate.hold_by_kernel(); });
  const auto expect_no_delay = [] {
    for (const place where : {host, gpu(1)}) {
      check(apse_free(allocate(where, 4 * KiB)));
      EXPECT_EQ(pool_stats(where).pending_bytes, 0U);
    }
  };
  expect_no_delay();
  coforall(1, [&](std::int64_t /*index*/) { expect_no_delay(); });
}

TEST_F(Reuse, ABlockWaitsForTheKernelsBehindAnEventThatItsTaskFollows) {
  const apse_ptr block = allocate(gpu(), 4 * KiB);
  const event running = begin_on(gpu(), [&] { new_gate().hold_by_kernel(); });
  as_another_task([&] {
    begin_on(host, [&] {
      follow(running);
      check(apse_free(block));
    });
    EXPECT_EQ(pool_stats(gpu()).pending_bytes, 4 * KiB);
  });
}

}  // namespace
}  // namespace apse::test
