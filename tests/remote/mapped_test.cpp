// The route between the locales of a node.
#include <fcntl.h>
#include <sys/resource.h>

#include <fstream>
#include <string>
#include <vector>

#include "base/scope_exit.hpp"
#include "runtime/process/task.hpp"
#include "runtime/remote/mapped/block_table.hpp"
#include "runtime/remote/mapped/file_drop.hpp"
#include "runtime/remote/mappings.hpp"
#include "tests/remote/far_memory.hpp"
#include "tests/support/kernels.hpp"

#define SKIP_UNLESS_MAPPED() \
  if (!has_neighbours()) GTEST_SKIP() << "no locale maps another's memory"

namespace apse::test {
namespace {

class Mapped : public FarMemoryTest {
 protected:
  static constexpr std::size_t kWord = sizeof(std::int64_t);

  /// Every locale has a block, and uses the next one's.
  struct Ring {
    apse_ptr own;
    apse_ptr next;
  };

  static impl::Runtime& runtime() { return impl::current_task().runtime; }
  static bool has_neighbours() {
    const apse_config config = runtime().config();
    return locale_count() > 1 && config.transport != APSE_TRANSPORT_MPI && config.check != APSE_ON;
  }
  static std::uint64_t calls_made() { return runtime().world()->calls_made(); }
  static place second_gpu() { return gpu_of(here().locale(), 1); }
  /// HIP shares only device memory.
  static std::vector<place> shared_places() {
    if (apse_active_backend() == APSE_BACKEND_HIP) return {own_gpu()};
    return {own_gpu(), here().host()};
  }

  static Ring share(apse_ptr own) { return {own, of_next_locale(own)}; }
  static Ring ring_of(place where, std::size_t bytes, std::uint8_t value = 0) {
    return share(allocate_filled(where, bytes, value));
  }

  static std::int64_t* direct(place user, apse_ptr memory) {
    return global_ptr<std::int64_t>{memory}.direct(user);
  }
  static std::int64_t word_at(apse_ptr memory) { return global_ptr<std::int64_t>{memory}.get(); }
  static void put_word(apse_ptr memory, std::int64_t value) {
    global_ptr<std::int64_t>{memory}.put(value);
  }

  /// Slabs of the CPU back end, of any process, that this one keeps alive.
  static int slab_files_mapped() {
    std::ifstream maps{"/proc/self/maps"};
    int count = 0;
    for (std::string line; std::getline(maps, line);) {
      count += line.find("apse-slab") != std::string::npos ? 1 : 0;
    }
    return count;
  }

  /// Each locale has a card of its own, and sees the others' unless they are `hidden`.
  void restart_on_cards(bool hidden, bool are_peers) {
    const int locale = here().locale();
    impl::gpu::CpuMachine machine{{}, [=](int /*from*/, int /*to*/) { return are_peers; }};
    for (int card = 0; card < locale_count(); ++card) {
      if (hidden && card != locale) continue;
      machine.cards.push_back({"CPU", fmt::format("0000:{:02x}:00.0", 0xe0 + card), GiB, 1});
    }
    restart([](apse_config& config) { config.sublocales = 1; },
            [&](impl::TestBed& bed) { bed.cpu_machine = machine; });
  }

  /// Messages still work, and nothing is tried a second time.
  void expect_fall_back(const Ring& ring) {
    EXPECT_EQ(direct(own_gpu(), ring.next), nullptr);
    const std::uint64_t imports = probe.count(Call::import_slab);
    const std::uint64_t calls = calls_made();
    put_word(ring.next, 5);
    EXPECT_EQ(word_at(ring.next), 5);
    EXPECT_EQ(calls_made() - calls, 2U);
    EXPECT_EQ(probe.count(Call::import_slab), imports);
    barrier();
  }
};

TEST_F(Mapped, ABatchOfAtomicsOnASharedCardSendsNoMessage) {
  SKIP_UNLESS_MAPPED();
  const Ring first = ring_of(own_gpu(), kWord);
  const Ring second = ring_of(own_gpu(), 2 * kWord);
  const bool is_shared =
      impl::own_gpu_on_card_of(impl::current_task(), first.next.place).has_value();
  ASSERT_TRUE(is_shared || !runs_on_cpu());
  const global_ptr<std::int64_t> one{first.next};
  const global_ptr<std::int64_t> other{second.next + kWord};
  const auto add = [&] {
    atomic_batch(atomic_op::add, std::array{one, other, one}, std::array<std::int64_t, 3>{1, 2, 4});
  };
  add();  // Borrows the blocks.
  const std::uint64_t before = calls_made();
  add();
  EXPECT_EQ(calls_made() - before, is_shared ? 0U : 1U);
  barrier();
  EXPECT_EQ(word_at(first.own), 10);
  EXPECT_EQ(word_at(second.own), 0);
  EXPECT_EQ(word_at(second.own + kWord), 4);
}

TEST_F(Mapped, AWarmPutIsOneCopyAndNoMessage) {
  SKIP_UNLESS_MAPPED();
  const Ring ring = ring_of(own_gpu(), MiB);
  const apse_ptr source = allocate_filled(own_gpu(), MiB, 3);
  put_word(ring.next, 1);
  barrier();
  probe.reset_counts();
  const std::uint64_t calls = calls_made();
  barrier();

  EXPECT_OK(apse_copy(ring.next, source, MiB));
  EXPECT_EQ(probe.all_calls(), 1U);
  put_word(ring.next, 7);
  barrier();
  EXPECT_EQ(probe.count(Call::copy), 2U);
  EXPECT_EQ(probe.bytes_copied(), MiB + kWord);
  EXPECT_EQ(calls_made(), calls);
  EXPECT_EQ(word_at(ring.own), 7);
  EXPECT_EQ(read_bytes(ring.own + kWord, MiB - kWord), Bytes(MiB - kWord, 3));
}

TEST_F(Mapped, ABlockMaySpanSlabsAndBlocksShareThem) {
  SKIP_UNLESS_MAPPED();
  if (!maps_slabs()) GTEST_SKIP() << "slabs are plain";
  restart_with_limits(64 * MiB);  // Which keeps slabs small.
  const Ring first = ring_of(own_gpu(), 5 * MiB);
  const Ring second = ring_of(own_gpu(), KiB, 2);
  const Bytes data = pattern(5 * MiB);
  EXPECT_OK(apse_put(first.next, data.data(), data.size()));
  EXPECT_EQ(read_bytes(second.next, KiB), Bytes(KiB, 2));
  EXPECT_EQ(probe.count(Call::import_slab), pool_stats(first.next.place).driver_allocations);
  barrier();
  EXPECT_EQ(read_bytes(first.own, data.size()), data);
}

TEST_F(Mapped, BadAndFreedRangesAreErrorsAndAReusedAddressIsANewBlock) {
  SKIP_UNLESS_MAPPED();
  for (const place where : shared_places()) {
    const Ring ring = ring_of(where, 1024);
    const Bytes data(1024, 9);
    EXPECT_OK(apse_put(ring.next, data.data(), 1024));
    EXPECT_TRUE(failed(apse_put(ring.next + 8, data.data(), 1024), APSE_ERR_INVALID,
                       {"destination", "runs past the end"}));
    apse_ptr misplaced = ring.next;
    misplaced.place.sublocale = where.is_host() ? 0 : APSE_HOST;
    EXPECT_TRUE(failed(apse_put(misplaced, data.data(), 8), APSE_ERR_INVALID, {"is said to be"}));
    barrier();
    EXPECT_OK(apse_free(ring.own));
    barrier();
    EXPECT_TRUE(failed(apse_put(ring.next, data.data(), 8), APSE_ERR_INVALID, {"freed"}));
    barrier();

    EXPECT_EQ(pool_stats(where).pending_bytes, 0U);
    const Ring again = ring_of(where, 1000, 4);
    EXPECT_EQ(again.next.addr, ring.next.addr);
    EXPECT_EQ(read_bytes(again.next, 1000), Bytes(1000, 4));
    EXPECT_TRUE(failed(apse_put(again.next, data.data(), 1024), APSE_ERR_INVALID, {"past"}));
    barrier();
  }
}

TEST_F(Mapped, TrimmingHasBorrowersUnmap) {
  SKIP_UNLESS_MAPPED();
  for (const std::int64_t round : {1, 2}) {
    for (const place where : shared_places()) {
      const Ring ring = ring_of(where, 3 * MiB);
      put_word(ring.next, round);
      barrier();
      EXPECT_EQ(word_at(ring.own), round);
      EXPECT_EQ(slab_files_mapped() > 0, runs_on_cpu());
      EXPECT_OK(apse_free(ring.own));
      trim(where);
      EXPECT_EQ(pool_stats(where).held_bytes, 0U);
      barrier();
      EXPECT_EQ(slab_files_mapped(), 0);
      barrier();
    }
  }
}

TEST_F(Mapped, AFreedBlockStaysUntilABorrowersQueuedCopyIsDone) {
  SKIP_UNLESS_MAPPED();
  SKIP_UNLESS_STREAMS_OVERLAP();
  restart_with_limits(4 * MiB);
  const Ring ring = ring_of(own_gpu(), 4 * MiB, 6);
  const apse_ptr copy = allocate(here().host(), 4 * MiB);
  EXPECT_NE(direct(own_gpu(), ring.next), nullptr);
  const Gate gate = new_gate();
  gate.hold(own_gpu());
  EXPECT_OK(apse_copy(copy, ring.next, 4 * MiB));

  as_another_task([&] {
    barrier();
    EXPECT_OK(apse_free(ring.own));
    trim(own_gpu());
    EXPECT_EQ(pool_stats(own_gpu()).pending_bytes, 4 * MiB);
    barrier();
    gate.open();
    allocate_filled(own_gpu(), 4 * MiB, 1);  // The full pool waits for the borrower.
  });
  EXPECT_EQ(read_bytes(copy, 4 * MiB), Bytes(4 * MiB, 6));
}

TEST_F(Mapped, ARemoteFreeFollowsTheTasksKernelsWithoutWaiting) {
  SKIP_UNLESS_MAPPED();
  SKIP_UNLESS_STREAMS_OVERLAP();
  const Ring ring = ring_of(own_gpu(), KiB);
  const Gate gate = new_gate();
  on(own_gpu(), [&] {
    add_to_each({direct(here(), ring.next), 1}, 1);
    barrier();
    gate.hold_by_kernel();
    EXPECT_OK(apse_free(ring.next));
    EXPECT_EQ(pool_stats(ring.next.place).pending_bytes, KiB);
    gate.open();
  });
  const auto is_back = [&] { return pool_stats(ring.next.place).pending_bytes == 0; };
  EXPECT_TRUE(impl::poll_for(std::chrono::seconds{30}, is_back));
}

TEST_F(Mapped, ABorrowerWaitsForWhatUsedTheAddressesBefore) {
  SKIP_UNLESS_MAPPED();
  SKIP_UNLESS_STREAMS_OVERLAP();
  const bool is_owner = here().locale() == 1;
  const Gate gate = new_gate();
  apse_ptr block{};
  if (is_owner) {
    const apse_ptr former = allocate_filled(own_gpu(), KiB, 0);
    gate.hold(own_gpu());
    const std::uint8_t late = 1;
    EXPECT_OK(apse_fill(former, &late, 1, KiB));
    EXPECT_OK(apse_free(former));
    block = allocate(own_gpu(), KiB);
    EXPECT_EQ(block.addr, former.addr);
  }
  block = runtime().world()->all_gather(block)[1];
  if (here().locale() == 0) put_word(block, 8);
  is_owner ? expect_to_wait_for(gate, [] { runtime().world()->barrier(); }) : barrier();
  barrier();
  EXPECT_EQ(word_at(block), 8);
}

TEST_F(Mapped, BlocksComeAndGoWhileTheirOwnerTrims) {
  SKIP_UNLESS_MAPPED();
  restart_with_limits(16 * MiB);
  const place next = gpu_of(next_locale());
  const place own = own_gpu();
  coforall(4, [&](std::int64_t task) {
    for (unsigned round = 0; round < 12; ++round) {
      const Bytes data = pattern(static_cast<std::size_t>(task + 1) * 300 * KiB + round, round);
      const apse_ptr block = allocate(next, data.size());
      EXPECT_OK(apse_put(block, data.data(), data.size()));
      EXPECT_EQ(read_bytes(block, data.size()), data);
      EXPECT_OK(apse_put(block, "late", 4));
      EXPECT_OK(apse_free(block));
      if (round % 3 == 0) trim(task % 2 == 0 ? next : own);
    }
  });
  barrier();
  const auto is_empty = [&] {
    trim(own);
    return pool_stats(own).held_bytes == 0;
  };
  EXPECT_TRUE(impl::poll_for(std::chrono::seconds{30}, is_empty));
}

TEST_F(Mapped, FinalizingUnmapsEverythingWhileRecallsAreUnderWay) {
  SKIP_UNLESS_MAPPED();
  const Ring kept = ring_of(own_gpu(), MiB);
  const Ring freed = ring_of(own_gpu(), MiB);
  EXPECT_OK(apse_copy(kept.next, freed.next, MiB));
  EXPECT_OK(apse_free(freed.next));
  stop();
  EXPECT_EQ(slab_files_mapped(), 0);
}

TEST_F(Mapped, MessagesTakeOverWhenMappingFails) {
  SKIP_UNLESS_MAPPED();
  for (const Call step : {Call::export_slab, Call::import_slab}) {
    restart();
    probe.fail_next(step, APSE_ERR_UNSUPPORTED);
    expect_fall_back(ring_of(own_gpu(), KiB));
    EXPECT_EQ(probe.count(step), 1U);
  }
}

TEST_F(Mapped, ADriverWithNoExportableSlabsStillServesThePools) {
  SKIP_UNLESS_MAPPED();
  if (!maps_slabs()) GTEST_SKIP() << "slabs are plain";
  probe.fail_next(Call::map);
  restart();
  expect_fall_back(ring_of(own_gpu(), KiB));
}

TEST_F(Mapped, OnlyAVisiblePeersCardIsMapped) {
  SKIP_UNLESS_MAPPED();
  if (!runs_on_cpu()) GTEST_SKIP() << "the cards are played";
  restart_on_cards(/*hidden=*/true, /*are_peers=*/true);
  expect_fall_back(ring_of(own_gpu(), KiB));
  restart_on_cards(/*hidden=*/false, /*are_peers=*/false);
  expect_fall_back(ring_of(own_gpu(), KiB));
  EXPECT_NE(direct(own_gpu(), ring_of(here().host(), KiB).next), nullptr);
  restart_on_cards(/*hidden=*/false, /*are_peers=*/true);
  EXPECT_NE(direct(own_gpu(), ring_of(own_gpu(), KiB).next), nullptr);
}

TEST_F(Mapped, EachCardCopiesThroughAMappingOfItsOwn) {
  SKIP_UNLESS_MAPPED();
  if (!runs_on_cpu()) GTEST_SKIP() << "the cards are played";
  impl::gpu::CpuMachine strangers = impl::gpu::plain_cpu_machine(2 * locale_count(), 1);
  strangers.peers = [](int /*from*/, int /*to*/) { return false; };
  restart([](apse_config& config) { config.sublocales = 2; },
          [&](impl::TestBed& bed) { bed.cpu_machine = strangers; });
  const Ring ring = ring_of(own_gpu(), KiB);
  const apse_ptr from = allocate_filled(own_gpu(), KiB, 5);
  const apse_ptr to = allocate(second_gpu(), KiB);
  probe.reset_counts();
  EXPECT_OK(apse_copy(ring.next, from, KiB));
  EXPECT_OK(apse_copy(to, ring.next, KiB));
  EXPECT_EQ(probe.count(Call::copy), 2U);
  EXPECT_EQ(read_bytes(to, KiB), Bytes(KiB, 5));
}

TEST_F(Mapped, OrdinaryMemoryIsAskedAboutOnce) {
  SKIP_UNLESS_MAPPED();
  std::int64_t word = 0;
  expect_fall_back(share(ordinary_here(&word)));
  EXPECT_EQ(word, 5);
}

TEST_F(Mapped, APoolLeavesOpenFilesToTheApplication) {
  SKIP_UNLESS_MAPPED();
  restart_with_limits(256 * MiB);
  rlimit before{};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &before), 0);
  const impl::ScopeExit restore{[&] { setrlimit(RLIMIT_NOFILE, &before); }};
  const rlimit few{160, before.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &few), 0);
  apse_ptr block{};
  EXPECT_OK(apse_alloc(own_gpu(), 256 * MiB, &block));
  EXPECT_OK(apse_alloc(here().host(), 128 * MiB, &block));
  EXPECT_TRUE(impl::gpu::FileDescriptor{open("/dev/null", O_RDONLY | O_CLOEXEC)}.is_open());
}

TEST_F(Mapped, AFileIsTakenOnlyWithItsPassword) {
  const impl::BlockTable table;
  const impl::FileDrop drop;
  impl::FileDrop::Ticket wrong = drop.ticket();
  ++wrong.password[3];
  impl::FileDrop::deliver(wrong, table.file());
  EXPECT_TRUE(fails([&] { static_cast<void>(drop.take()); }, APSE_ERR_STATE, "not the one"));
  impl::FileDrop::deliver(drop.ticket(), table.file());
  EXPECT_TRUE(drop.take().is_open());
}

TEST_F(Mapped, AKernelReadsAndWritesAnotherSublocalesMemory) {
  restart([](apse_config& config) { config.sublocales = 2; });
  const array<std::int64_t> numbers = array_on(second_gpu(), 100, 40);
  on(own_gpu(), [&] { add_to_each({direct(here(), numbers.ptr()), 100}, 2); });
  EXPECT_EQ(read_numbers(numbers), Numbers(100, 42));

  std::int64_t word = 0;
  const apse_ptr on_stack = ordinary_here(&word);
  EXPECT_EQ(direct(here(), on_stack), &word);
  EXPECT_EQ(direct(own_gpu(), on_stack), nullptr);
  EXPECT_EQ(direct(here(), numbers.ptr()), nullptr);
  void* out = nullptr;
  EXPECT_TRUE(failed(apse_direct_pointer(own_gpu(), numbers.ptr(), 801, &out), APSE_ERR_INVALID,
                     {"runs past the end"}));
  EXPECT_TRUE(
      failed(apse_direct_pointer(own_gpu(), numbers.ptr(), 8, nullptr), APSE_ERR_INVALID, {"out"}));
}

TEST_F(Mapped, AKernelReadsAndWritesAnotherLocalesMemoryUnlessMessagesAreUsed) {
  SKIP_IF_ALONE();
  for (const place where : shared_places()) {
    const array<std::int64_t> numbers = array_on(where, 100, 40);
    const Ring ring = share(numbers.ptr());
    std::int64_t* const theirs = direct(own_gpu(), ring.next);
    EXPECT_EQ(theirs != nullptr, has_neighbours());
    if (theirs != nullptr) on(own_gpu(), [&] { add_to_each({theirs, 100}, 2); });
    EXPECT_EQ(direct(here(), ring.next), where.is_host() ? theirs : nullptr);
    void* out = nullptr;
    EXPECT_TRUE(failed(apse_direct_pointer(here(), ring.next, 801, &out), APSE_ERR_INVALID,
                       {"runs past the end"}));
    barrier();
    EXPECT_EQ(read_numbers(numbers), Numbers(100, has_neighbours() ? 42 : 40));
  }
}

}  // namespace
}  // namespace apse::test
