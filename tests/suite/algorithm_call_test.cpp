// Where and when reduce, scan and sort run, and what they refuse.
#include <apse/counters.hpp>

#include <string_view>

#include "tests/suite/algorithm_checks.hpp"
#include "tests/support/memory_kinds.hpp"

namespace apse::test {
namespace {

TEST_F(Algorithm, ArraysMayBeInAnyTwoKindsOfMemory) {
  const Bytes input = raw<std::int16_t>({3, -1, 2, 5});
  Bytes src_backing(8);
  Bytes dst_backing(8);
  const std::vector<apse_ptr> destinations = one_of_each_kind(dst_backing);
  for (const apse_ptr src : one_of_each_kind(src_backing)) {
    ASSERT_OK(apse_put(src, input.data(), 8));
    for (const apse_ptr dst : destinations) {
      ASSERT_OK(apse_sort(APSE_TYPE_INT16, dst, src, 4, 0));
      EXPECT_EQ(read_bytes(dst, 8), raw<std::int16_t>({-1, 2, 3, 5}));
      ASSERT_OK(apse_scan(APSE_OP_SUM, APSE_TYPE_INT16, dst, src, 4, 0));
      ASSERT_OK(apse_reduce_to(APSE_OP_PRODUCT, APSE_TYPE_INT16, src, 4, dst, kNoIndex));
      EXPECT_EQ(read_bytes(dst, 8), raw<std::int16_t>({-30, 2, 4, 9}));
      const Guarded keys{gpu(), Bytes{1, 0}};
      ASSERT_OK(apse_sort_pairs(APSE_TYPE_BOOL, keys.at(), keys.at(), 4, dst, src, 2, 0));
      EXPECT_EQ(read_bytes(dst, 8), raw<std::int16_t>({2, 5, 3, -1}));
    }
  }
}

TEST_F(Algorithm, QueuedCallsDoNotWaitAndKeepTheirBlocks) {
  SKIP_UNLESS_STREAMS_OVERLAP();
  if (!library_has_kernels()) GTEST_SKIP() << "the library has no kernels for this GPU";
  constexpr std::size_t kCount = 20'000;
  const apse_ptr ones = allocate_filled(gpu(), kCount, 1);
  const apse_ptr result = allocate_filled(host, 1, 0);
  const Gate gate = new_gate();
  gate.hold(gpu());
  ASSERT_OK(apse_scan(APSE_OP_SUM, APSE_TYPE_UINT8, ones, ones, kCount, 0));
  ASSERT_OK(apse_sort(APSE_TYPE_UINT8, ones, ones, kCount, APSE_SORT_DESCENDING));
  ASSERT_OK(apse_reduce_to(APSE_OP_MIN, APSE_TYPE_UINT8, ones, 2, result, kNoIndex));
  ASSERT_OK(apse_free(ones));

  as_another_task([&] {
    const apse_ptr twos = allocate_filled(gpu(), kCount, 2);
    EXPECT_NE(twos.addr, ones.addr);
    std::uint8_t sum = 0;
    EXPECT_OK(apse_reduce(APSE_OP_SUM, APSE_TYPE_UINT8, twos, 100, &sum, nullptr));
    EXPECT_EQ(sum, 200);
  });
  expect_to_wait_for(
      gate, [&] { as_another_task([&] { EXPECT_EQ(read_bytes(result, 1), Bytes{255}); }); });
}

TEST_F(Algorithm, TheHostWaitsForTheCopyThatFillsItsSource) {
  const apse_ptr pinned = allocate_filled(host, 100, 0);
  const apse_ptr ones = allocate_filled(gpu(), 100, 1);
  const Gate gate = new_gate();
  gate.hold(gpu());
  ASSERT_OK(apse_copy(pinned, ones, 100));
  std::int8_t sum = 0;
  expect_to_wait_for(
      gate, [&] { check(apse_reduce(APSE_OP_SUM, APSE_TYPE_INT8, pinned, 100, &sum, nullptr)); });
  EXPECT_EQ(sum, 100);
}

TEST_F(Algorithm, AReductionOfNothingWaitsForNothing) {
  const Gate gate = new_gate();
  gate.hold(gpu());
  const counts before = counters(gpu());
  std::int8_t least = 0;
  EXPECT_OK(apse_reduce(APSE_OP_MIN, APSE_TYPE_INT8, {gpu(), 0}, 0, &least, nullptr));
  EXPECT_EQ(least, 127);
  EXPECT_EQ((counters(gpu()) - before).waits, 0U);
  gate.open();
}

TEST_F(Algorithm, WarmCallsNeitherAllocateNorLoad) {
  if (!library_has_kernels()) GTEST_SKIP() << "the library has no kernels for this GPU";
  constexpr std::size_t kCount = 40'000;
  const apse_ptr keys = allocate_filled(gpu(), 4 * kCount, 1);
  std::uint32_t sum = 0;
  probe.reset_counts();
  for (int round = 0; round < 3; ++round) {
    const std::uint64_t allocations = probe.driver_allocations();
    ASSERT_OK(apse_sort(APSE_TYPE_UINT32, keys, keys, kCount, 0));
    ASSERT_OK(apse_scan(APSE_OP_SUM, APSE_TYPE_UINT32, keys, keys, kCount, 0));
    const std::uint64_t launches = probe.count(Call::launch);
    ASSERT_OK(apse_reduce(APSE_OP_SUM, APSE_TYPE_UINT32, keys, kCount, &sum, nullptr));
    EXPECT_EQ(probe.count(Call::launch), launches + 1);
    EXPECT_TRUE(round == 0 || probe.driver_allocations() == allocations);
  }
  EXPECT_EQ(probe.count(Call::load) + probe.count(Call::load_module) + probe.count(Call::copy), 0);
}

TEST_F(Algorithm, WithoutKernelsTheHostStandsIn) {
  // The two pack kernels are loaded first, and then the algorithms'.
  const Call load = runs_on_cpu() ? Call::load : Call::load_module;
  int loads = 0;
  probe.before(load, [&] {
    if (++loads <= 3) impl::fail(APSE_ERR_INVALID, "a planted failure");
  });
  restart([](apse_config& config) { config.sublocales = 1; });
  probe.before(load, {});
  ASSERT_FALSE(library_has_kernels());
  for (const std::size_t count : {0U, 1'000U}) {
    check_folds<double>(gpu(), APSE_OP_MAX, APSE_TYPE_DOUBLE, count);
    check_sorts<std::int8_t, std::uint64_t>(gpu(), APSE_TYPE_INT8, count, 0);
    check_sorts<float, std::uint32_t>(gpu(), APSE_TYPE_FLOAT, count, 0);
  }
  EXPECT_EQ(probe.count(Call::launch), 0U);
}

TEST_F(Algorithm, BadInputIsRefusedByName) {
  const apse_ptr a = allocate_filled(gpu(), 64, 1);
  const apse_ptr b = allocate_filled(gpu(), 64, 2);
  std::int64_t out = 7;
  const auto refused = [](apse_status status, std::string_view cause) {
    return failed(status, APSE_ERR_INVALID, {cause});
  };
  constexpr apse_type kInt = APSE_TYPE_INT32;
  EXPECT_TRUE(refused(apse_reduce(0, kInt, a, 1, &out, nullptr), "0 is no APSE_OP_"));
  EXPECT_TRUE(refused(apse_reduce(APSE_OP_SUM, 12, a, 0, &out, nullptr), "12 is no APSE_TYPE_"));
  EXPECT_TRUE(refused(apse_reduce(APSE_OP_XOR, APSE_TYPE_FLOAT, a, 1, &out, nullptr), "bitwise"));
  EXPECT_TRUE(refused(apse_reduce(APSE_OP_SUM, kInt, a, 1, &out, &out), "`index`"));
  EXPECT_TRUE(refused(apse_reduce(APSE_OP_SUM, kInt, a, 1, nullptr, nullptr), "value is null"));
  EXPECT_TRUE(refused(apse_reduce(APSE_OP_SUM, kInt, a, 1, bytes_at(b), nullptr), "is on GPU"));
  EXPECT_TRUE(refused(apse_reduce(APSE_OP_SUM, kInt, a, 17, &out, nullptr), "past the end"));
  EXPECT_TRUE(refused(apse_reduce(APSE_OP_SUM, kInt, a + 2, 1, &out, nullptr), "not aligned"));
  EXPECT_TRUE(
      refused(apse_reduce(APSE_OP_SUM, kInt, a, SIZE_MAX / 4 + 2, &out, nullptr), "overflows"));
  EXPECT_TRUE(refused(apse_reduce_to(APSE_OP_SUM, kInt, a, 4, a, kNoIndex), "overlaps"));
  EXPECT_TRUE(refused(apse_reduce_to(APSE_OP_MIN, kInt, a, 4, b, b), "overlaps"));
  EXPECT_TRUE(refused(apse_scan(APSE_OP_SUM, kInt, a + 4, a, 4, 0), "overlaps"));
  EXPECT_TRUE(refused(apse_scan(APSE_OP_SUM, kInt, a, a, 4, 2), "flags 0x2"));
  EXPECT_TRUE(refused(apse_sort(kInt, a, {{0, 999}, 0}, 0, 0), "no sublocale 999"));
  EXPECT_TRUE(refused(apse_sort_pairs(kInt, a, a, 3, b, b, 4, 0), "not 3"));
  EXPECT_TRUE(refused(apse_sort_pairs(kInt, b, a, 4, a, b, 4, 0), "overlaps"));
  EXPECT_EQ(out, 7);
  EXPECT_EQ(read_bytes(a, 64), Bytes(64, 1));
  EXPECT_EQ(read_bytes(b, 64), Bytes(64, 2));
}

}  // namespace
}  // namespace apse::test
