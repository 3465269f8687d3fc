// The stand-in refuses what it claims to, so that passing on it means something.
#include <cuda.h>
#include <gtest/gtest.h>

#include <array>
#include <cstdlib>

#include "tests/stand_in/driver/control.hpp"

#define ASSERT_CU(call) ASSERT_EQ(call, CUDA_SUCCESS)

namespace {

using Lines = std::vector<std::string>;

constexpr std::size_t kGranule = 2 << 20;

/// Starts in card 0's context, with a stream and an event on each card.
class Rules : public ::testing::Test {
 protected:
  void SetUp() override {
    unsetenv("CUDA_VISIBLE_DEVICES");  // NOLINT(concurrency-mt-unsafe)
    stand_in::reset();
    ASSERT_CU(cuInit(0));
    for (const std::size_t card : {3U, 2U, 1U, 0U}) {
      ASSERT_CU(cuDevicePrimaryCtxRetain(&contexts[card], static_cast<CUdevice>(card)));
      enter(card);
      ASSERT_CU(cuStreamCreate(&streams[card], CU_STREAM_NON_BLOCKING));
      ASSERT_CU(cuEventCreate(&events[card], CU_EVENT_DISABLE_TIMING));
    }
  }
  void TearDown() override { stand_in::reset(); }

  void enter(std::size_t card) { ASSERT_CU(cuCtxPushCurrent(contexts[card])); }

  /// Two granules of card 0, with no access granted.
  static CUdeviceptr map_slab() {
    CUmemAllocationProp properties{};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
    CUdeviceptr slab = 0;
    CUmemGenericAllocationHandle memory{};
    EXPECT_EQ(cuMemAddressReserve(&slab, 2 * kGranule, 0, 0, 0), CUDA_SUCCESS);
    EXPECT_EQ(cuMemCreate(&memory, 2 * kGranule, &properties, 0), CUDA_SUCCESS);
    EXPECT_EQ(cuMemMap(slab, 2 * kGranule, 0, memory, 0), CUDA_SUCCESS);
    EXPECT_EQ(cuMemRelease(memory), CUDA_SUCCESS);
    return slab;
  }

  static CUresult grant(CUdeviceptr slab, int card) {
    const CUmemAccessDesc access{{CU_MEM_LOCATION_TYPE_DEVICE, card},
                                 CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    return cuMemSetAccess(slab, 2 * kGranule, &access, 1);
  }

  CUresult touch_from(std::size_t card, CUdeviceptr memory) {
    enter(card);
    return cuMemsetD8Async(memory, 7, 1, streams[card]);
  }

  std::array<CUcontext, stand_in::kCards> contexts{};
  std::array<CUstream, stand_in::kCards> streams{};
  std::array<CUevent, stand_in::kCards> events{};
};

TEST_F(Rules, AWrongOrMissingContextIsRejected) {
  EXPECT_EQ(cuStreamQuery(streams[0]), CUDA_SUCCESS);
  EXPECT_EQ(cuStreamQuery(streams[1]), CUDA_ERROR_INVALID_CONTEXT);
  for (int pushed = 0; pushed < stand_in::kCards; ++pushed) ASSERT_CU(cuCtxPopCurrent(nullptr));
  CUdeviceptr block = 0;
  EXPECT_EQ(cuMemAlloc(&block, 1), CUDA_ERROR_INVALID_CONTEXT);
  EXPECT_EQ(stand_in::rejections(), (Lines{"cuStreamQuery: another context is current",
                                           "cuMemAlloc_v2: no context is current"}));
}

TEST_F(Rules, AnotherContextsEventCanBeWaitedForButNotRecorded) {
  EXPECT_EQ(cuEventRecord(events[2], streams[0]), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(cuStreamWaitEvent(streams[0], events[2], 0), CUDA_SUCCESS);
}

TEST_F(Rules, AMappingNeedsAGrantForEachCardAndOnlyPeersGetOne) {
  const CUdeviceptr slab = map_slab();
  EXPECT_EQ(touch_from(0, slab), CUDA_ERROR_INVALID_VALUE);
  ASSERT_CU(grant(slab, 0));
  EXPECT_EQ(touch_from(0, slab), CUDA_SUCCESS);

  enter(1);
  ASSERT_CU(cuCtxEnablePeerAccess(contexts[0], 0));
  EXPECT_EQ(touch_from(1, slab), CUDA_ERROR_INVALID_VALUE);
  ASSERT_CU(grant(slab, 1));
  EXPECT_EQ(touch_from(1, slab), CUDA_SUCCESS);

  EXPECT_EQ(grant(slab, 2), CUDA_ERROR_INVALID_DEVICE);
}

TEST_F(Rules, APlainAllocationNeedsPeerAccessEnabled) {
  CUdeviceptr block = 0;
  ASSERT_CU(cuMemAlloc(&block, 100));
  EXPECT_EQ(touch_from(1, block), CUDA_ERROR_INVALID_VALUE);
  ASSERT_CU(cuCtxEnablePeerAccess(contexts[0], 0));
  EXPECT_EQ(touch_from(1, block), CUDA_SUCCESS);
  EXPECT_EQ(cuMemsetD8Async(block, 0, 101, streams[1]), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuCtxEnablePeerAccess(contexts[2], 0), CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
}

TEST_F(Rules, OnlyAWholeIdleMappingIsUnmapped) {
  const CUdeviceptr slab = map_slab();
  EXPECT_EQ(cuMemUnmap(slab, kGranule), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemUnmap(slab + kGranule, kGranule), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemAddressFree(slab, 2 * kGranule), CUDA_ERROR_INVALID_VALUE);
  ASSERT_CU(grant(slab, 0));
  ASSERT_CU(touch_from(0, slab));
  EXPECT_EQ(cuMemUnmap(slab, 2 * kGranule), CUDA_ERROR_INVALID_VALUE);
  ASSERT_CU(cuStreamSynchronize(streams[0]));
  EXPECT_EQ(cuMemUnmap(slab, 2 * kGranule), CUDA_SUCCESS);
}

TEST_F(Rules, WorkThatNobodyWaitsForHasNotRun) {
  CUdeviceptr block = 0;
  void* seen = nullptr;
  ASSERT_CU(cuMemAlloc(&block, 1));
  ASSERT_CU(cuMemHostAlloc(&seen, 1, CU_MEMHOSTALLOC_PORTABLE));
  ASSERT_CU(touch_from(0, block));
  ASSERT_CU(cuEventRecord(events[0], streams[0]));
  enter(1);
  ASSERT_CU(cuCtxEnablePeerAccess(contexts[0], 0));
  for (const int expected : {0, 7}) {
    ASSERT_CU(cuMemcpyDtoHAsync(seen, block, 1, streams[1]));
    ASSERT_CU(cuStreamSynchronize(streams[1]));
    EXPECT_EQ(*static_cast<char*>(seen), expected);
    ASSERT_CU(cuStreamWaitEvent(streams[1], events[0], 0));
  }
}

TEST_F(Rules, AGreenContextMustOutliveItsStreams) {
  CUdevResource whole{};
  CUdevResourceDesc description{};
  CUgreenCtx green{};
  ASSERT_CU(cuDeviceGetDevResource(0, &whole, CU_DEV_RESOURCE_TYPE_SM));
  ASSERT_CU(cuDevResourceGenerateDesc(&description, &whole, 1));
  EXPECT_EQ(cuGreenCtxCreate(&green, description, 0, 0), CUDA_ERROR_INVALID_VALUE);
  ASSERT_CU(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
#if CUDA_VERSION >= 12050
  CUstream stream{};
  ASSERT_CU(cuGreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, 0));
  EXPECT_EQ(cuGreenCtxDestroy(green), CUDA_ERROR_INVALID_VALUE);
  ASSERT_CU(cuStreamDestroy(stream));
#endif
  EXPECT_EQ(cuGreenCtxDestroy(green), CUDA_SUCCESS);
}

TEST_F(Rules, WhatIsStillHeldIsReportedAndStaleHandlesAreRejected) {
  map_slab();
  ASSERT_CU(cuStreamDestroy(streams[0]));
  EXPECT_EQ(cuStreamDestroy(streams[0]), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(stand_in::leaks(), (Lines{"4 primary context(s)", "3 stream(s)", "4 event(s)",
                                      "1 reservation(s)", "1 mapping(s)"}));
}

}  // namespace
