// Copies, atomics and kernels that use another locale's memory through a mapping.
#include <array>

#include "runtime/remote/mappings.hpp"
#include "tests/remote/mapped_fixture.hpp"
#include "tests/support/kernels.hpp"

namespace apse::test {
namespace {

TEST_F(Mapped, ABatchOfAtomicsOnASharedCardSendsNoMessage) {
  SKIP_UNLESS_MAPPED();
  if (!library_has_kernels()) GTEST_SKIP() << "atomics on a GPU need the library's kernel";
  const Ring first = ring_of(own_gpu(), kWord);
  const Ring second = ring_of(own_gpu(), 2 * kWord);
  const bool is_shared = impl::runtime()
                             .atomics.own_gpu_on_card_of(impl::current_task(), first.next.place)
                             .has_value();
  ASSERT_TRUE(is_shared || !runs_on_cpu());
  const global_ptr<std::int64_t> one{first.next};
  const global_ptr<std::int64_t> other{second.next + kWord};
  const auto add = [&] {
    atomic_batch(atomic_op::add, std::array{one, other, one}, std::array<std::int64_t, 3>{1, 2, 4});
  };
  add();  // Imports the blocks.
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
