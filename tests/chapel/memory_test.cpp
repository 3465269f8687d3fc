#include <apse/memory.h>

#include <cstring>

#include "tests/chapel/program.hpp"

namespace apse::test {
namespace {

using Memory = ChapelTest;

constexpr std::size_t kMiB = std::size_t{1} << 20;

Owned<Int> resized(Owned<Int> block, std::size_t count) {
  void* const moved = chpl_gpu_mem_realloc(block.release(), count * sizeof(Int), 0, kLine, kFile);
  return Owned<Int>{static_cast<Int*>(moved)};
}

/// The sublocale of the block or registered range that holds `memory`, if there is one.
std::optional<std::int32_t> home_of(const void* memory) {
  apse_ptr start{};
  EXPECT_EQ(apse_find_block(memory, &start, nullptr), APSE_OK);
  return start.addr != 0 ? std::optional{start.place.sublocale} : std::nullopt;
}

TEST_F(Memory, PointersTellTheirKindAndSize) {
  chpl_task_setSubloc(1);
  const GpuArray<> array{125};
  const Owned<Int> object = new_object<Int>();
  Int ordinary = 0;
  const auto kind = [](const void* memory) {
    return std::pair{chpl_gpu_is_device_ptr(memory), chpl_gpu_is_host_ptr(memory)};
  };
  EXPECT_EQ(kind(array.data() + 124), std::pair(true, false));
  EXPECT_EQ(kind(object.get()), std::pair(true, true));
  EXPECT_EQ(kind(&ordinary), std::pair(false, true));
  EXPECT_EQ(kind(nullptr), std::pair(false, true));
  EXPECT_EQ(home_of(array.data()), 1);
  EXPECT_EQ(chpl_gpu_get_alloc_size(array.data() + 7), 1000U);
  EXPECT_EQ(tracked_blocks, 2);
  chpl_task_setSubloc(kHost);
}

TEST_F(Memory, NoBytesGiveNull) {
  EXPECT_EQ(chpl_gpu_mem_array_alloc(0, 0, kLine, kFile), nullptr);
  EXPECT_EQ(chpl_gpu_mem_alloc(0, 0, kLine, kFile), nullptr);
  EXPECT_EQ(chpl_gpu_mem_calloc(8, 0, 0, kLine, kFile), nullptr);
  EXPECT_EQ(resized(new_object<Int>(), 0), nullptr);
  chpl_gpu_mem_free(nullptr, kLine, kFile);
}

TEST_F(Memory, CallocZeroesARecycledBlock) {
  constexpr std::size_t kCount = 10'000;
  for (const auto calloc : {chpl_gpu_mem_calloc, chpl_mem_calloc}) {
    for (int round = 0; round < 2; ++round) {
      const Owned<Int> block{static_cast<Int*>(calloc(kCount, sizeof(Int), 0, kLine, kFile))};
      EXPECT_EQ(Ints(block.get(), block.get() + kCount), Ints(kCount));
      std::memset(block.get(), 0xff, kCount * sizeof(Int));
    }
  }
}

TEST_F(Memory, ReallocKeepsTheSameSizeAndMovesAnyOtherToTheHost) {
  GpuArray array{counting_from(0, 100)};
  const Int* const before = array.data();
  Owned<Int> block = resized(std::move(array.memory), 100);
  EXPECT_EQ(block.get(), before);

  block = resized(std::move(block), 1000);
  ASSERT_EQ(home_of(block.get()), APSE_HOST);
  EXPECT_EQ(Ints(block.get(), block.get() + 100), counting_from(0, 100));

  block = resized(std::move(block), 3);
  EXPECT_EQ(chpl_gpu_get_alloc_size(block.get()), 3 * sizeof(Int));
  EXPECT_EQ(Ints(block.get(), block.get() + 3), counting_from(0, 3));
  EXPECT_EQ(home_of(resized(nullptr, 1).get()), APSE_HOST);
  EXPECT_EQ(counts(), (Counts{0, 1, 0, 0}));
}

TEST_F(Memory, TheHeapPageLocksOnlyArraysOfMiddlingSize) {
  for (const std::size_t bytes : {std::size_t{100}, std::size_t{80'000}, 65 * kMiB}) {
    void* const memory = chpl_mem_alloc(bytes, 0, kLine, kFile);
    EXPECT_EQ(home_of(memory).has_value(), bytes == 80'000) << bytes;
    EXPECT_TRUE(chpl_gpu_is_host_ptr(memory));
    chpl_mem_free(memory, kLine, kFile);
  }
}

TEST_F(Memory, ARegisteredRangeStaysTheHeaps) {
  void* const memory = chpl_mem_alloc(8000, 0, kLine, kFile);
  std::memset(memory, 0, 8000);
  chpl_gpu_hostmem_register(memory, 8000);
  chpl_gpu_hostmem_register(memory, 8000);
  EXPECT_EQ(home_of(memory), APSE_HOST);
  EXPECT_FALSE(chpl_gpu_is_device_ptr(memory));
  const GpuArray<> a{1000};
  chpl_gpu_memcpy(0, a.data(), kHost, memory, a.bytes(), 0, kLine, kFile);
  EXPECT_EQ(a.to_host(), Ints(1000));
  chpl_mem_free(memory, kLine, kFile);
  EXPECT_EQ(home_of(memory), std::nullopt);
}

TEST_F(Memory, ARegistrationInsideAHeapBlockHindersNoCopyAndEndsWithIt) {
  auto* const memory = static_cast<Int*>(chpl_mem_calloc(1000, sizeof(Int), 0, kLine, kFile));
  chpl_gpu_hostmem_register(memory + 100, 800);
  const GpuArray<> a{1000};
  chpl_gpu_memcpy(0, a.data(), kHost, memory, a.bytes(), 0, kLine, kFile);
  EXPECT_EQ(a.to_host(), Ints(1000));
  chpl_mem_free(memory, kLine, kFile);
  EXPECT_EQ(home_of(memory + 100), std::nullopt);
}

TEST_F(Memory, AnOffloadedRecordIsAlignedAsItsSizeAllows) {
  const GpuArray<> misalignment{Ints{-1}};
  Int* to = misalignment.data();
  std::array<char, 64> record{};
  const Cfg cfg = new_cfg("store_misalignment", 1, 1, 3);
  pass(cfg, to);
  chpl_gpu_arg_offload(cfg.get(), record.data(), 1);
  chpl_gpu_arg_offload(cfg.get(), record.data(), record.size());
  chpl_gpu_launch_kernel(cfg.get());
  EXPECT_EQ(misalignment.to_host(), Ints{0});
}

TEST_F(Memory, AWarmLoopAsksTheDriverForNone) {
  const auto driver_allocations = [](std::int32_t sublocale) {
    apse_pool_stats stats = APSE_POOL_STATS_INIT;
    EXPECT_EQ(apse_get_pool_stats({0, sublocale}, &stats), APSE_OK);
    return stats.driver_allocations;
  };
  const auto after_rounds = [&](int rounds) {
    for (int i = 0; i < rounds; ++i) {
      const Owned<Int> descriptor = new_object<Int>();
      GpuArray{Ints(10'000, 3)}.forall("add", Int{1});
    }
    return driver_allocations(APSE_HOST) + driver_allocations(0);
  };
  const std::uint64_t when_warm = after_rounds(3);
  EXPECT_EQ(after_rounds(50), when_warm);
}

}  // namespace
}  // namespace apse::test
