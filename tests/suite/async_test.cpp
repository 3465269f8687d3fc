// The non-blocking forms of copies.
#include <array>

#include "tests/support/runtime_test.hpp"

namespace apse::test {
namespace {

class NonBlocking : public RuntimeTest {
 protected:
  /// A block on a GPU, a page-locked one, and ordinary memory, each full of `value`.
  std::array<apse_ptr, 3> of_every_kind(std::size_t bytes, std::uint8_t value) {
    return {allocate_filled(gpu(value), bytes, value), allocate_filled(host, bytes, value),
            ordinary(ordinary_.emplace_back(bytes, value).data())};
  }

 private:
  std::vector<Bytes> ordinary_;
};

TEST_F(NonBlocking, BetweenAnyKindsOfMemoryTheyReturnAtOnceAndFollowEarlierWork) {
  SKIP_UNLESS_STREAMS_OVERLAP();
  for (const std::size_t bytes : {std::size_t{8}, 3 * MiB}) {
    const Bytes data = pattern(bytes);
    for (const apse_ptr src : of_every_kind(bytes, 0)) {
      ASSERT_OK(apse_put(src, data.data(), bytes));
      for (const apse_ptr dst : of_every_kind(bytes, 1)) {
        const Gate gate = new_gate();
        gate.hold(gpu());
        apse_event done{};
        ASSERT_OK(apse_copy_async(dst, src, bytes, &done));
        EXPECT_FALSE(event{done}.done());
        as_another_task([&] { expect_to_wait_for(gate, [&] { event{done}.wait(); }); });
        EXPECT_TRUE(read_bytes(dst, bytes) == data);
      }
    }
  }
}

TEST_F(NonBlocking, LaterOperationsDoNotWaitForThemButAFenceDoes) {
  SKIP_UNLESS_STREAMS_OVERLAP();
  const apse_ptr slow = allocate(gpu(), MiB);
  const apse_ptr quick = allocate_filled(gpu(), 8, 3);
  const Gate gate = new_gate();
  const Bytes data = pattern(MiB);
  Bytes back(MiB);
  ASSERT_OK(apse_put(slow, data.data(), MiB));
  begin_on(gpu(), [&] {
    gate.hold(here());
    ASSERT_OK(apse_get_async(back.data(), slow, MiB, nullptr));
  });
  EXPECT_EQ(read_bytes(quick, 8), Bytes(8, 3));
  expect_to_wait_for(gate, fence);
  EXPECT_TRUE(back == data);
}

TEST_F(NonBlocking, ABlockMayBeFreedAtOnceAndAGetWaitsForWhatIsOnItsWay) {
  SKIP_UNLESS_STREAMS_OVERLAP();
  const Bytes data = pattern(MiB);
  Bytes back(MiB);
  const apse_ptr target = allocate(gpu(), MiB);
  const Gate gate = new_gate();
  gate.hold(gpu());
  ASSERT_OK(apse_put_async(target, data.data(), MiB, nullptr));
  ASSERT_OK(apse_get_async(back.data(), target, MiB, nullptr));
  as_another_task([&] {
    ASSERT_OK(apse_free(target));
    EXPECT_NE(allocate_filled(gpu(), MiB, 9).addr, target.addr);
  });
  gate.open();
  fence();
  EXPECT_TRUE(back == data);
}

TEST_F(NonBlocking, AStridedOneTransposesAndItsEventCanBeFollowed) {
  const Numbers rows{1, 2, 3, 4, 5, 6};
  Numbers columns(6);
  array<std::int64_t> on_gpu = array_on(gpu(), 6, 0);
  ASSERT_OK(apse_put(on_gpu.ptr(), rows.data(), 48));
  const std::array<std::int64_t, 2> counts{2, 3};
  const std::array<std::int64_t, 2> by_rows{3, 1};
  const std::array<std::int64_t, 2> by_columns{1, 2};
  apse_event done{};
  ASSERT_OK(apse_copy_strided_async(ordinary(columns.data()), by_columns.data(), on_gpu.ptr(),
                                    by_rows.data(), counts.data(), 2, 8, &done));
  follow(event{done});
  ASSERT_OK(apse_put(on_gpu.ptr(), columns.data(), 48));
  EXPECT_EQ(read_numbers(on_gpu), (Numbers{1, 4, 2, 5, 3, 6}));
}

TEST_F(NonBlocking, ABadRangeIsRefusedAtOnceAndALaterFailureIsReportedOnce) {
  const apse_ptr block = allocate_filled(gpu(), 8, 1);
  Bytes back(9);
  EXPECT_TRUE(
      failed(apse_get_async(back.data(), block, 9, nullptr), APSE_ERR_INVALID, {"past the end"}));
  probe.fail_next(Call::copy);
  ASSERT_OK(apse_get_async(back.data(), block, 8, nullptr));
  EXPECT_TRUE(failed(apse_fence(), APSE_ERR_BACKEND, {"non-blocking", "planted"}));
  ASSERT_OK(apse_get_async(back.data(), block, 8, nullptr));
  ASSERT_OK(apse_fence());
  EXPECT_EQ(back[7], 1);
}

}  // namespace
}  // namespace apse::test
