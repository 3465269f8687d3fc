// Puts, gets, copies and fills between locales.
#include <mpi.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <numeric>
#include <thread>

#include "tests/remote/remote_memory.hpp"
#include "tests/support/pages.hpp"
#include "tests/support/strided_case.hpp"

namespace apse::test {
namespace {

using RemoteTransfer = RemoteMemoryTest;

/// Inside a request, as one chunk, and as more chunks than there are buffers.
constexpr std::array<std::size_t, 3> kTransferSizes{8, 16 * KiB + 1, MiB + 4099};
constexpr std::size_t kLargestTransfer = kTransferSizes.back();

TEST_F(RemoteTransfer, CopiesJoinEveryPairOfKindsAndOwners) {
  const std::vector<apse_ptr> sources = each_kind_and_owner(kLargestTransfer + 8);
  const std::vector<apse_ptr> destinations = each_kind_and_owner(kLargestTransfer + 8);
  if (!is_first()) return;
  unsigned seed = 0;
  for (const std::size_t bytes : kTransferSizes) {
    for (const apse_ptr src : sources) {
      const Bytes data = pattern(bytes, ++seed);
      ASSERT_OK(apse_put(src + 3, data.data(), bytes));
      Bytes expected(bytes + 2, 0);
      std::copy(data.begin(), data.end(), &expected[1]);
      for (const apse_ptr dst : destinations) {
        ASSERT_OK(apse_copy(dst + 1, src + 3, bytes));
        ASSERT_TRUE(read_bytes(dst, bytes + 2) == expected)
            << bytes << " bytes to " << to_string(dst.place) << " from " << to_string(src.place);
      }
    }
  }
}

TEST_F(RemoteTransfer, PutsAndGetsTakeAnyMemoryOfTheCaller) {
  const std::vector<apse_ptr> remotes = next_of_each_kind(kLargestTransfer);
  if (!is_first()) return;
  unsigned seed = 0;
  for (const apse_ptr own : own_of_each_kind(kLargestTransfer)) {
    for (const apse_ptr remote : remotes) {
      for (const std::size_t bytes : kTransferSizes) {
        const Bytes data = pattern(bytes, ++seed);
        const std::uint8_t zero = 0;
        ASSERT_OK(apse_put(own, data.data(), bytes));
        ASSERT_OK(apse_put(remote, bytes_at(own), bytes));
        ASSERT_OK(apse_fill(own, &zero, 1, bytes));
        ASSERT_OK(apse_get(bytes_at(own), remote, bytes));
        ASSERT_TRUE(read_bytes(own, bytes) == data) << "seed " << seed;
      }
    }
  }
}

TEST_F(RemoteTransfer, OverlappingRangesOfAnotherLocaleMoveAsIfThroughATemporary) {
  const Bytes data = pattern(100 * KiB);
  Bytes expected = data;
  std::copy(data.begin(), data.end() - 1, expected.begin() + 1);
  for (const apse_ptr remote : next_of_each_kind(data.size())) {
    EXPECT_OK(apse_put(remote, data.data(), data.size()));
    EXPECT_OK(apse_copy(remote + 1, remote, data.size() - 1));
    EXPECT_TRUE(read_bytes(remote, data.size()) == expected);
  }
}

TEST_F(RemoteTransfer, FillsRepeatAnElementOfAnySize) {
  constexpr std::size_t kCount = 3001;
  for (const apse_ptr remote : next_of_each_kind(24 * kCount + 1)) {
    for (const std::size_t width : std::array<std::size_t, 3>{1, 8, 24}) {
      const Bytes element = pattern(width, 1);
      Bytes expected(width * kCount + 1);
      for (std::size_t i = 0; i < width * kCount; ++i) expected[i] = element[i % width];
      EXPECT_OK(apse_fill(remote, element.data(), width, kCount));
      EXPECT_TRUE(read_bytes(remote, expected.size()) == expected);
    }
  }
}

TEST_F(RemoteTransfer, RandomBoxesArrive) {
  const std::vector<apse_ptr> blocks = each_kind_and_owner(kRandomCaseBytes);
  if (is_first()) expect_random_boxes_to_arrive(blocks, 1);
}

TEST_F(RemoteTransfer, ABoxOfManyChunksArrives) {
  // Chunks end in the middle of runs.
  const StridedCase box{{125, 3000}, 3, {0, {1, 130}}, {std::size_t{3} * 127 * 2999, {1, -127}}};
  const std::vector<apse_ptr> blocks = each_kind_and_owner(2 * MiB);
  if (!is_first()) return;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    EXPECT_TRUE(box.matches_a_plain_loop(blocks[i], blocks[(i + 4) % blocks.size()]));
  }
}

TEST_F(RemoteTransfer, TwoColumnsGoToAnotherLocalesGpuAndBack) {
  Numbers matrix(100);
  std::iota(matrix.begin(), matrix.end(), 100);
  Numbers expected = matrix;
  Numbers columns;
  for (std::size_t i = 0; i < 100; ++i) {
    if (i % 10 < 2) columns.push_back(std::exchange(expected[i], 1));
  }
  const Numbers counts{10, 2};
  const Numbers wide{10, 1};
  const Numbers dense{2, 1};
  const apse_ptr own = ordinary_here(matrix.data());
  const apse_ptr remote = allocate(gpu_of(next_locale()), 160);

  ASSERT_OK(apse_copy_strided(remote, dense.data(), own, wide.data(), counts.data(), 2, 8));
  Numbers arrived(20);
  ASSERT_OK(apse_get(arrived.data(), remote, 160));
  EXPECT_EQ(arrived, columns);
  const std::int64_t one = 1;
  ASSERT_OK(apse_fill(remote, &one, 8, 20));
  ASSERT_OK(apse_copy_strided(own, wide.data(), remote, dense.data(), counts.data(), 2, 8));
  EXPECT_EQ(matrix, expected);
}

// It is long enough for the largest chunks, which depend on whether MPI is GPU-aware.
TEST_F(RemoteTransfer, AllLocalesCutALongTransferAlike) {
  if (!is_first()) return;
  const Bytes data = pattern(32 * MiB + 8);
  const apse_ptr remote = allocate(gpu_of(next_locale()), data.size());
  ASSERT_OK(apse_put(remote, data.data(), data.size()));
  EXPECT_TRUE(read_bytes(remote, data.size()) == data);
}

TEST_F(RemoteTransfer, MoreBytesThanThirtyTwoBitsCount) {
  if (is_slow_run() || locale_count() != 2) GTEST_SKIP() << "once is enough for gigabytes";
  const Pages memory{4 * GiB + 8};
  if (is_first()) {
    memory.fold(MiB, 2 * GiB - MiB);
    memory.fold(2 * GiB + MiB, 4 * GiB - MiB);
  }
  const apse_ptr remote = is_first() ? allocate(gpu_of(1), 4 * GiB + 8) : apse_ptr{};
  std::uint8_t mark = 0;
  for (const std::size_t bytes : {2 * GiB + 8, 4 * GiB + 8}) {
    std::vector<std::size_t> marked{0, 2 * GiB - 1, 2 * GiB, 4 * GiB - 1, 4 * GiB, bytes - 1};
    std::erase_if(marked, [&](std::size_t at) { return at >= bytes; });
    probe.reset_counts();
    barrier();
    if (is_first()) {
      Bytes marks;
      for (const std::size_t at : marked) memory.data()[at] = marks.emplace_back(++mark);
      EXPECT_OK(apse_put(remote, memory.data(), bytes));
      for (const std::size_t at : marked) memory.data()[at] = 0;
      EXPECT_OK(apse_get(memory.data(), remote, bytes));
      for (std::size_t i = 0; i < marks.size(); ++i) {
        EXPECT_EQ(memory.data()[marked[i]], marks[i]);
        EXPECT_EQ(read_bytes(remote + marked[i], 1), Bytes{marks[i]});
      }
    }
    barrier();
    const std::vector<std::uint64_t> copied = from_each_locale(probe.bytes_copied());
    EXPECT_EQ(copied[0] + copied[1], 2 * bytes + marked.size());
  }
}

TEST_F(RemoteTransfer, TheTargetNeverHasToPoll) {
  SKIP_IF_ALONE();
  std::atomic<std::uint8_t> is_done{0};
  const apse_ptr flag = from_each_locale(ordinary_here(&is_done))[0];
  const Bytes data = pattern(MiB);
  std::vector<apse_ptr> blocks;
  for (const apse_ptr own : own_of_each_kind(MiB)) {
    EXPECT_OK(apse_put(own, data.data(), MiB));
    blocks.push_back(from_each_locale(own)[0]);
  }
  const auto read_all = [&] {
    for (const apse_ptr block : blocks) EXPECT_TRUE(read_bytes(block, MiB) == data);
  };

  if (here().locale() == 1) read_all();
  MPI_Barrier(MPI_COMM_WORLD);

  if (here().locale() == 1) {
    read_all();
    EXPECT_OK(apse_put(flag, "\1", 1));
  } else if (is_first()) {
    const auto deadline = impl::Clock::now() + std::chrono::seconds{30};
    while (is_done == 0 && impl::Clock::now() < deadline) impl::cpu_relax();
    EXPECT_EQ(is_done, 1);
  }
  barrier();
}

TEST_F(RemoteTransfer, AllSendToAllFromSeveralTasksAtOnce) {
  const int locales = locale_count();
  coforall(std::int64_t{3} * locales, [&](std::int64_t task) {
    const auto owner = static_cast<int>(task % locales);
    const apse_ptr first = allocate(gpu_of(owner), 600 * KiB);
    const apse_ptr second = allocate(gpu_of((owner + 1) % locales), 600 * KiB);
    for (const std::size_t bytes : {std::size_t{24}, 600 * KiB}) {
      const Bytes data = pattern(bytes, static_cast<unsigned>(task * locales + here().locale()));
      EXPECT_OK(apse_put(first, data.data(), bytes));
      EXPECT_OK(apse_copy(second, first, bytes));
      EXPECT_TRUE(read_bytes(second, bytes) == data);
    }
    EXPECT_OK(apse_free(first));
    EXPECT_OK(apse_free(second));
  });
}

TEST_F(RemoteTransfer, ATargetStagesForFourCallersAtATime) {
  SKIP_IF_ALONE();
  restart([](apse_config& config) { config.transport = APSE_TRANSPORT_MPI; });
  std::atomic<std::uint64_t> copying{0};
  std::atomic<std::uint64_t> most{0};
  probe.before(Call::copy, [&] {
    impl::raise_to(most, ++copying);
    std::this_thread::sleep_for(std::chrono::milliseconds{20});
    --copying;
  });
  barrier();
  if (here().locale() == 1) {
    const Bytes data = pattern(64 * KiB);
    coforall(12, [&](std::int64_t /*task*/) {
      EXPECT_OK(apse_put(allocate(gpu_of(0), data.size()), data.data(), data.size()));
    });
  }
  barrier();
  probe.before(Call::copy, {});
  EXPECT_EQ(most > 0, is_first());
  EXPECT_LE(most, 4U);
}

TEST_F(RemoteTransfer, ABadRangeIsRefusedAndNothingIsWritten) {
  const apse_ptr own = allocate_filled(own_gpu(), 2 * MiB, 7);
  for (const place where : {host_of(next_locale()), gpu_of(next_locale())}) {
    for (const std::size_t bytes : {std::size_t{256}, MiB}) {
      const apse_ptr remote = allocate_filled(where, bytes, 1);
      const apse_ptr third = allocate_filled(gpu_of(next_locale(2)), bytes + 1, 2);
      Bytes data(bytes + 1, 7);
      for (const auto& call : std::vector<std::function<apse_status()>>{
               [&] { return apse_put(remote, data.data(), bytes + 1); },
               [&] { return apse_get(data.data(), remote, bytes + 1); },
               [&] { return apse_copy(remote, own, bytes + 1); },
               [&] { return apse_copy(remote, third, bytes + 1); },
               [&] { return apse_copy(third, remote, bytes + 1); },
               [&] { return apse_fill(remote, data.data(), 1, bytes + 1); }}) {
        EXPECT_TRUE(failed(call(), APSE_ERR_INVALID, {"past the end"}));
      }
      EXPECT_TRUE(read_bytes(remote, bytes) == Bytes(bytes, 1));
      EXPECT_TRUE(read_bytes(third, bytes + 1) == Bytes(bytes + 1, 2));
      EXPECT_TRUE(data == Bytes(bytes + 1, 7));
    }
  }
  const place remote_gpu = gpu_of(next_locale());
  EXPECT_TRUE(failed(apse_copy({remote_gpu, 0}, own, 8), APSE_ERR_INVALID, {"null"}));
  EXPECT_TRUE(failed(apse_copy(own, {remote_gpu, 4096}, 8), APSE_ERR_INVALID, {"no live block"}));
  EXPECT_TRUE(failed(apse_copy(own, {remote_gpu, ~0ULL}, 8), APSE_ERR_INVALID, {"overflows"}));
  EXPECT_TRUE(failed(apse_copy(own, {{next_locale(), 999}, 0}, 0), APSE_ERR_INVALID, {"999"}));
  EXPECT_OK(apse_copy({remote_gpu, 0}, {remote_gpu, 0}, 0));
}

TEST_F(RemoteTransfer, AMappedFileThatEndsEarlyIsAnErrorAndTheTargetLivesOn) {
  SKIP_IF_ALONE();
  const Pages memory{MiB};
  constexpr int kPopulateToRead = 22;
  if (madvise(memory.data(), 1, kPopulateToRead) != 0) GTEST_SKIP() << "this kernel cannot tell";
  const int file = memfd_create("empty", 0);
  EXPECT_NE(mmap(memory.data(), MiB, PROT_READ, MAP_SHARED | MAP_FIXED, file, 0), MAP_FAILED);
  close(file);
  const apse_ptr remote = of_next_locale(ordinary_here(memory.data()));
  std::uint8_t byte = 0;
  EXPECT_TRUE(failed(apse_get(&byte, remote, 1), APSE_ERR_INVALID, {"past the end of the file"}));
  barrier();
}

TEST_F(RemoteTransfer, OrdinaryMemoryThatIsNotMappedIsAnErrorAndTheTargetLivesOn) {
  SKIP_IF_ALONE();
  // Writable, read-only, out of bounds, and writable again.
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const Pages memory{4 * page};
  EXPECT_EQ(mprotect(memory.data() + page, page, PROT_READ), 0);
  EXPECT_EQ(mprotect(memory.data() + 2 * page, page, PROT_NONE), 0);
  const apse_ptr remote = of_next_locale(ordinary_here(memory.data()));
  const apse_ptr wild{remote.place, 64};
  Bytes data(3 * page, 7);

  EXPECT_TRUE(failed(apse_put(wild, data.data(), 8), APSE_ERR_INVALID, {"on locale", "writable"}));
  EXPECT_TRUE(failed(apse_put(remote, data.data(), page + 1), APSE_ERR_INVALID, {"writable"}));
  EXPECT_TRUE(failed(apse_fill(remote, data.data(), 1, GiB), APSE_ERR_INVALID, {"writable"}));
  EXPECT_TRUE(failed(apse_get(data.data(), remote, 2 * page + 1), APSE_ERR_INVALID, {"readable"}));
  EXPECT_TRUE(failed(apse_copy(remote, wild, 8), APSE_ERR_INVALID, {"source", "readable"}));
  EXPECT_TRUE(read_bytes(remote, 2 * page) == Bytes(2 * page, 0));

  const auto put_two_bytes = [&](std::size_t apart) {
    return StridedCase{{2}, 1, {0, {static_cast<std::int64_t>(apart)}}, {0, {1}}}.copy(
        remote, ordinary_here(data.data()));
  };
  EXPECT_TRUE(failed(put_two_bytes(2 * page), APSE_ERR_INVALID, {"writable"}));
  EXPECT_OK(put_two_bytes(3 * page));
  barrier();
  EXPECT_EQ(memory.data()[0] + memory.data()[3 * page], 14);
}

TEST_F(RemoteTransfer, AFaultAtTheTargetComesBackAndTheNextTransferWorks) {
  SKIP_IF_ALONE();
  restart([](apse_config& config) { config.transport = APSE_TRANSPORT_MPI; });
  const Bytes data = pattern(2 * MiB);
  const apse_ptr remote = allocate(gpu_of(next_locale()), data.size());
  Bytes back(data.size());
  for (const bool is_put : {true, false}) {
    const auto transfer = [&] {
      return is_put ? apse_put(remote, data.data(), data.size())
                    : apse_get(back.data(), remote, back.size());
    };
    probe.fail_next(Call::copy);
    barrier();
    EXPECT_EQ(transfer(), APSE_ERR_BACKEND);
    EXPECT_OK(transfer());
    barrier();
  }
  EXPECT_TRUE(back == data);
}

}  // namespace
}  // namespace apse::test
