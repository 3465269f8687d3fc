// Get, put, copy and fill between all kinds of memory.
#include <array>
#include <numeric>

#include "tests/support/kernels.hpp"
#include "tests/support/memory_kinds.hpp"
#include "tests/support/pages.hpp"
#include "tests/support/runtime_test.hpp"

namespace apse::test {
namespace {

using Transfers = RuntimeTest;

TEST_F(Transfers, EveryKindOfMemoryReachesEveryOtherAndNothingBeside) {
  constexpr std::size_t kLargest = 3 * MiB + 17;
  Bytes source_backing(kLargest + 8);
  Bytes target_backing(kLargest + 8);
  const std::vector<apse_ptr> sources = one_of_each_kind(source_backing);
  const std::vector<apse_ptr> targets = one_of_each_kind(target_backing);
  unsigned seed = 0;
  for (const std::size_t bytes : {std::size_t{1}, 64 * KiB, 64 * KiB + 1, kLargest}) {
    for (const apse_ptr source : sources) {
      for (const apse_ptr target : targets) {
        const Bytes data = pattern(bytes, ++seed);
        Bytes expected(bytes + 8, 0xEE);
        ASSERT_OK(apse_put(source + 1, data.data(), bytes));
        ASSERT_OK(apse_put(target, expected.data(), expected.size()));
        ASSERT_OK(apse_copy(target + 3, source + 1, bytes));
        std::copy(data.begin(), data.end(), expected.begin() + 3);
        ASSERT_TRUE(read_bytes(target, expected.size()) == expected) << "case " << seed;
      }
    }
  }
}

TEST_F(Transfers, PutAndGetTakeDeviceMemoryAsTheirLocalEnd) {
  const apse_ptr ones = allocate_filled(gpu(0), 100, 1);
  const apse_ptr other = allocate_filled(gpu(1), 200, 0);
  ASSERT_OK(apse_put(other, bytes_at(ones), 100));
  ASSERT_OK(apse_get(bytes_at(other + 100), ones, 100));
  EXPECT_EQ(read_bytes(other, 200), Bytes(200, 1));
}

TEST_F(Transfers, ManySmallPutsAllArriveWithoutAWaitOrAnEventEach) {
  Numbers expected(10'000);
  std::iota(expected.begin(), expected.end(), 0);
  const array<std::int64_t> device = array_on(gpu(), 10'000, 0);
  probe.reset_counts();
  for (const std::int64_t i : expected)
    ASSERT_OK(apse_put(device.ptr() + 8 * static_cast<std::size_t>(i), &i, 8));
  EXPECT_EQ(probe.count(Call::wait_stream) + probe.count(Call::wait_event), 0U);
  EXPECT_LE(probe.count(Call::record), 3U);
  EXPECT_EQ(read_numbers(device), expected);
}

TEST_F(Transfers, NothingIsAlwaysFine) {
  const std::array<std::int64_t, 2> strides{1, 4};
  const std::array<std::int64_t, 2> counts{4, 0};
  for (const place where : {host, gpu()}) {
    const apse_ptr null = allocate(where, 0);
    EXPECT_EQ(null.addr, 0U);
    EXPECT_OK(apse_put(null, nullptr, 0));
    EXPECT_OK(apse_get(nullptr, null, 0));
    EXPECT_OK(apse_copy(null, null, 0));
    EXPECT_OK(apse_fill(null, nullptr, 8, 0));
    EXPECT_OK(apse_copy_strided(null, strides.data(), null, strides.data(), counts.data(), 2, 8));
    EXPECT_OK(apse_free(null));
    EXPECT_EQ(pool_stats(where).held_bytes, 0U);
  }
  EXPECT_OK(apse_free(allocate_pageable(0)));
  EXPECT_OK(apse_free({}));
  EXPECT_EQ(probe.all_calls(), 0U);
}

TEST_F(Transfers, SizesPastTwoAndFourGibibytesArriveWhole) {
  if (is_slow_run()) GTEST_SKIP() << "too large for a sanitizer's shadow memory";
  if (host.gpu_count() > 1) GTEST_SKIP() << "once is enough for gigabytes";
  constexpr std::size_t kLargest = 4 * GiB + 8;
  const apse_ptr device = allocate(gpu(), kLargest);
  const Pages memory{kLargest};
  memory.fold(MiB, 2 * GiB - MiB);
  memory.fold(2 * GiB + MiB, 4 * GiB - MiB);
  std::uint8_t round = 0;
  for (const std::size_t bytes : {2 * GiB + 8, kLargest}) {
    std::vector<std::size_t> markers{0, 2 * GiB - 1, 2 * GiB, 4 * GiB - 1, 4 * GiB, bytes - 1};
    std::erase_if(markers, [&](std::size_t at) { return at >= bytes; });
    const auto marker = [&, base = round += 10](std::size_t i) {
      return static_cast<std::uint8_t>(base + i);
    };
    for (std::size_t i = 0; i < markers.size(); ++i) memory.data()[markers[i]] = marker(i);
    probe.reset_counts();
    const counts before = counters(gpu());
    ASSERT_OK(apse_put(device, memory.data(), bytes));
    for (const std::size_t at : markers) memory.data()[at] = 0;
    ASSERT_OK(apse_get(memory.data(), device, bytes));
    EXPECT_EQ(probe.bytes_copied(), 2 * bytes);
    EXPECT_EQ((counters(gpu()) - before).copied_bytes, 2 * bytes);
    for (std::size_t i = 0; i < markers.size(); ++i) {
      EXPECT_EQ(memory.data()[markers[i]], marker(i)) << "at " << markers[i];
      EXPECT_EQ(read_bytes(device + markers[i], 1), Bytes{marker(i)}) << "at " << markers[i];
    }
  }
}

TEST_F(Transfers, OverlappingRangesBehaveAsThroughATemporary) {
  for (const place where : {gpu(), host}) {
    for (const std::size_t bytes : {std::size_t{80}, 64 * MiB}) {
      const Bytes data = pattern(bytes);
      const apse_ptr block = allocate(where, bytes);
      for (const auto& [to, from] : {std::pair{8U, 0U}, {0U, 8U}, {8U, 8U}}) {
        ASSERT_OK(apse_put(block, data.data(), bytes));
        ASSERT_OK(apse_copy(block + to, block + from, bytes - 8));
        Bytes expected = data;
        std::copy_n(&data[from], bytes - 8, &expected[to]);
        ASSERT_TRUE(read_bytes(block, bytes) == expected)
            << bytes << " from " << from << " to " << to;
      }
      ASSERT_OK(apse_free(block));
    }
  }
}

TEST_F(Transfers, FillRepeatsAnElementOfAnySizeAtAnyOffset) {
  const std::vector<Bytes> elements{{7},         {1, 2},       {1, 2, 3},  {1, 2, 3, 4},
                                    Bytes(8, 9), {1, 2, 1, 2}, pattern(8), pattern(20'001)};
  for (const place where : {gpu(), host}) {
    for (const Bytes& element : elements) {
      for (const std::size_t offset : {0U, 1U, 4U}) {
        const std::size_t count = 100'000 / element.size() + 1;
        const std::size_t bytes = count * element.size();
        const apse_ptr block = allocate_filled(where, bytes + 8, 0xEE);
        ASSERT_OK(apse_fill(block + offset, element.data(), element.size(), count));
        Bytes expected(bytes + 8, 0xEE);
        for (std::size_t i = 0; i < bytes; ++i) expected[offset + i] = element[i % element.size()];
        ASSERT_TRUE(read_bytes(block, bytes + 8) == expected) << element.size() << " at " << offset;
        ASSERT_OK(apse_free(block));
      }
    }
  }
}

TEST_F(Transfers, TwoColumnsGoToADenseArrayAndBack) {
  Numbers matrix(100, 5);
  array<std::int64_t> dense = array_on(gpu(), 20, 0);
  const std::array<std::int64_t, 2> counts{10, 2};
  const std::array<std::int64_t, 2> wide{10, 1};
  const std::array<std::int64_t, 2> narrow{2, 1};
  const apse_ptr corner = ordinary(matrix.data());
  ASSERT_OK(
      apse_copy_strided(dense.ptr(), narrow.data(), corner, wide.data(), counts.data(), 2, 8));
  EXPECT_EQ(read_numbers(dense), Numbers(20, 5));
  dense.fill(1);
  ASSERT_OK(
      apse_copy_strided(corner, wide.data(), dense.ptr(), narrow.data(), counts.data(), 2, 8));
  for (std::size_t i = 0; i < matrix.size(); ++i) EXPECT_EQ(matrix[i], i % 10 < 2 ? 1 : 5) << i;
}

TEST_F(Transfers, ANegativeStrideReversesAnArrayInPlace) {
  const array<std::int64_t> numbers = on(gpu(), [] { return array<std::int64_t>{1, 2, 3, 4, 5}; });
  const std::int64_t up = 1;
  const std::int64_t down = -1;
  const std::int64_t count = 5;
  ASSERT_OK(apse_copy_strided(numbers.ptr(), &up, numbers.ptr() + 32, &down, &count, 1, 8));
  EXPECT_EQ(read_numbers(numbers), (Numbers{5, 4, 3, 2, 1}));
}

}  // namespace
}  // namespace apse::test
