// Each mistake is an error that names its cause, changes nothing, and leaves Apse usable.
#include <array>
#include <limits>

#include "tests/support/kernels.hpp"
#include "tests/support/runtime_test.hpp"

namespace apse::test {
namespace {

constexpr std::size_t kHuge = std::numeric_limits<std::size_t>::max();

class BadInput : public RuntimeTest {
 protected:
  void SetUp() override {
    restart();
    device = allocate_filled(gpu(), 1000, 1);
    pinned = allocate_filled(host, 1000, 2);
  }

  void TearDown() override {
    EXPECT_EQ(here(), host);
    EXPECT_EQ(out.addr, 0U);
    EXPECT_EQ(local, Bytes(2000, 3));
    EXPECT_EQ(read_bytes(device, 1000), Bytes(1000, 1));
    EXPECT_EQ(read_bytes(pinned, 1000), Bytes(1000, 2));
    EXPECT_OK(apse_free(device));
    EXPECT_OK(apse_free(pinned));
    stop();
  }

  apse_ptr device{};
  apse_ptr pinned{};
  apse_ptr out{};
  Bytes local = Bytes(2000, 3);
};

TEST_F(BadInput, APlaceThatDoesNotExist) {
  const std::string past = "no sublocale " + std::to_string(host.gpu_count());
  const std::array<std::pair<place, std::string_view>, 4> cases{{{{0, host.gpu_count()}, past},
                                                                 {{0, -2}, "no sublocale -2"},
                                                                 {{1, 0}, "no locale 1"},
                                                                 {{-1, -1}, "no locale -1"}}};
  for (const auto& [where, words] : cases) {
    apse_pool_stats stats = APSE_POOL_STATS_INIT;
    const apse_ptr there{where, device.addr};
    EXPECT_TRUE(failed(apse_enter(where), APSE_ERR_INVALID, {"apse_enter", words}));
    EXPECT_TRUE(failed(apse_branch_begin(where), APSE_ERR_INVALID, {words}));
    EXPECT_TRUE(failed(apse_work_for(where), APSE_ERR_INVALID, {words}));
    EXPECT_TRUE(failed(apse_alloc(where, 8, &out), APSE_ERR_INVALID, {"apse_alloc", words}));
    EXPECT_TRUE(failed(apse_free(there), APSE_ERR_INVALID, {words}));
    EXPECT_TRUE(failed(apse_put(there, local.data(), 8), APSE_ERR_INVALID, {"apse_put", words}));
    EXPECT_TRUE(failed(apse_get(local.data(), there, 8), APSE_ERR_INVALID, {words}));
    EXPECT_TRUE(failed(apse_copy(pinned, there, 8), APSE_ERR_INVALID, {words}));
    EXPECT_TRUE(failed(apse_pool_trim(where, 0), APSE_ERR_INVALID, {words}));
    EXPECT_TRUE(failed(apse_pool_reserve(where, 8), APSE_ERR_INVALID, {words}));
    EXPECT_TRUE(failed(apse_get_pool_stats(where, &stats), APSE_ERR_INVALID, {words}));
    EXPECT_EQ(apse_peer_access(where, gpu()), -1);
  }
  EXPECT_EQ(apse_gpu_count(1), -1);
  EXPECT_TRUE(failed(apse_work_for(host), APSE_ERR_INVALID, {"not a GPU"}));
  EXPECT_TRUE(throws([] { static_cast<void>(host.gpu(1000)); }, APSE_ERR_INVALID, {"no GPU 1000"}));
}

TEST_F(BadInput, AForeignPointer) {
  const apse_ptr foreign{gpu(), ordinary(local.data()).addr};
  EXPECT_TRUE(failed(apse_free(foreign), APSE_ERR_INVALID, {"apse_free", "foreign"}));
  EXPECT_TRUE(failed(apse_free(ordinary(local.data())), APSE_ERR_INVALID, {"foreign"}));
  EXPECT_TRUE(failed(apse_free({gpu(), kHuge}), APSE_ERR_INVALID, {"foreign"}));
  EXPECT_TRUE(failed(apse_copy(foreign, device, 8), APSE_ERR_INVALID,
                     {"destination", "no live block of GPU 0"}));
  EXPECT_TRUE(
      failed(apse_free(device + 256), APSE_ERR_INVALID, {"not the start", "256 bytes into"}));
}

TEST_F(BadInput, APointerWithTheWrongPlace) {
  EXPECT_TRUE(
      failed(apse_free({host, device.addr}), APSE_ERR_INVALID, {"on the host but is on GPU 0"}));
  EXPECT_TRUE(failed(apse_put({gpu(), pinned.addr}, local.data(), 8), APSE_ERR_INVALID,
                     {"on GPU 0 but is on the host"}));
}

TEST_F(BadInput, AFreedPointerWhereverItsBlockHasGone) {
  for (const place where : {host, gpu()}) {
    const apse_ptr block = allocate(where, 4 * KiB);
    ASSERT_OK(apse_free(block));
    for (const bool trimmed : {false, true}) {
      if (trimmed) trim(where);
      EXPECT_TRUE(failed(apse_free(block), APSE_ERR_INVALID, {"freed already"}));
      EXPECT_TRUE(failed(apse_put(block, local.data(), 8), APSE_ERR_INVALID, {"freed"}));
      EXPECT_TRUE(
          failed(apse_put(device, bytes_at(block), 8), APSE_ERR_INVALID, {"source", "freed"}));
    }
    EXPECT_EQ(pool_stats(where).live_blocks, 1U);
  }
}

TEST_F(BadInput, TwoTasksFreeingOneBlock) {
  for (int round = 0; round < 200; ++round) {
    const apse_ptr block = allocate(gpu(), 8);
    std::array<apse_status, 2> statuses{};
    coforall(statuses, [&](apse_status& status) { status = apse_free(block); });
    ASSERT_EQ(statuses[0] + statuses[1], APSE_OK + APSE_ERR_INVALID);
  }
}

TEST_F(BadInput, ARangePastTheEndOfItsBlock) {
  for (const apse_ptr block : {device, pinned}) {
    EXPECT_TRUE(failed(apse_put(block, local.data(), 1001), APSE_ERR_INVALID,
                       {"destination", "1001 bytes at offset 0", "block of 1000 bytes"}));
    EXPECT_TRUE(
        failed(apse_get(local.data(), block + 999, 2), APSE_ERR_INVALID, {"source", "offset 999"}));
    EXPECT_TRUE(
        failed(apse_get(local.data(), block + 1000, 1), APSE_ERR_INVALID, {"past the end"}));
    EXPECT_TRUE(failed(apse_fill(block, local.data(), 8, 126), APSE_ERR_INVALID, {"past the end"}));
    for (const std::int64_t stride : {100, -1}) {
      const std::int64_t one = 1;
      const std::int64_t count = 11;
      const apse_ptr dense = ordinary(local.data());
      const apse_ptr start = stride > 0 ? block : block + 1005;
      EXPECT_TRUE(failed(apse_copy_strided(start, &stride, dense, &one, &count, 1, 1),
                         APSE_ERR_INVALID, {"past the end"}));
    }
  }
  EXPECT_TRUE(
      failed(apse_get(bytes_at(pinned) + 500, device, 1000), APSE_ERR_INVALID, {"past the end"}));
}

TEST_F(BadInput, ASizeThatOverflows) {
  for (const std::size_t bytes : {kHuge, kHuge - 255, kHuge / 2 + 1}) {
    EXPECT_TRUE(failed(apse_alloc(gpu(), bytes, &out), APSE_ERR_NO_MEMORY, {"overflows"}));
    EXPECT_TRUE(failed(apse_pool_reserve(host, bytes), APSE_ERR_NO_MEMORY, {"overflows"}));
    EXPECT_TRUE(failed(apse_put(device, local.data(), bytes), APSE_ERR_INVALID, {"overflows"}));
    EXPECT_TRUE(failed(apse_fill(device, local.data(), 2, bytes), APSE_ERR_INVALID, {"overflow"}));
  }
  const std::array<std::int64_t, 2> huge{std::int64_t{1} << 40, std::int64_t{1} << 40};
  EXPECT_TRUE(failed(apse_copy_strided(device, huge.data(), pinned, huge.data(), huge.data(), 2, 8),
                     APSE_ERR_INVALID, {"overflows"}));
}

TEST_F(BadInput, ANullOrMalformedArgument) {
  const std::int64_t negative = -1;
  EXPECT_TRUE(failed(apse_alloc(gpu(), 8, nullptr), APSE_ERR_INVALID, {"`out` is null"}));
  EXPECT_TRUE(failed(apse_put(device, nullptr, 8), APSE_ERR_INVALID, {"source is null"}));
  EXPECT_TRUE(failed(apse_get(nullptr, device, 8), APSE_ERR_INVALID, {"destination is null"}));
  EXPECT_TRUE(failed(apse_coforall(1, nullptr, nullptr), APSE_ERR_INVALID, {"`body` is null"}));
  EXPECT_TRUE(failed(apse_event_record(nullptr), APSE_ERR_INVALID, {"`out` is null"}));
  EXPECT_TRUE(failed(apse_copy_strided(device, &negative, pinned, &negative, &negative, 1, 8),
                     APSE_ERR_INVALID, {"negative"}));
  EXPECT_TRUE(failed(apse_copy_strided(device, nullptr, pinned, nullptr, nullptr, 9, 8),
                     APSE_ERR_LIMIT, {"9 dimensions"}));
  apse_pool_stats unsized{};
  EXPECT_TRUE(failed(apse_get_pool_stats(host, &unsized), APSE_ERR_INVALID, {"size` is 0"}));
  const apse_alloc_options misaligned{sizeof(apse_alloc_options), 48, 0, 0};
  EXPECT_TRUE(
      failed(apse_alloc_with(host, 8, &misaligned, &out), APSE_ERR_INVALID, {"alignment of 48"}));
  const apse_alloc_options pageable{sizeof(apse_alloc_options), 0, APSE_ALLOC_PAGEABLE, 0};
  EXPECT_TRUE(failed(apse_alloc_with(gpu(), 8, &pageable, &out), APSE_ERR_INVALID, {"for a host"}));
  EXPECT_EQ(pool_stats(gpu()).live_blocks, 1U);
}

TEST_F(BadInput, LeavingWhatWasNotEntered) {
  EXPECT_TRUE(failed(apse_leave(), APSE_ERR_STATE, {"not entered"}));
  EXPECT_TRUE(failed(apse_branch_end(nullptr), APSE_ERR_STATE, {"not begun"}));
  on(gpu(), [] { EXPECT_TRUE(failed(apse_branch_end(nullptr), APSE_ERR_STATE, {"apse_enter"})); });
  begin_on(gpu(), [] { EXPECT_TRUE(failed(apse_leave(), APSE_ERR_STATE, {"apse_branch_begin"})); });
}

TEST_F(BadInput, NestingTooDeep) {
  for (int depth = 0; depth < APSE_MAX_NESTING; ++depth) ASSERT_OK(apse_enter(gpu()));
  EXPECT_TRUE(failed(apse_enter(host), APSE_ERR_LIMIT, {"1024"}));
  for (int depth = 0; depth < APSE_MAX_NESTING; ++depth) ASSERT_OK(apse_leave());
}

}  // namespace
}  // namespace apse::test
