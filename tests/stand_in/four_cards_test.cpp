// The runtime and the real CUDA back end, on the stand-in's four cards.
#include <cuda.h>
#include <unistd.h>

#include <apse/batch.hpp>
#include <apse/dist/array.hpp>
#include <cstring>

#include "tests/stand_in/four_cards.hpp"
#include "tests/support/strided_case.hpp"
#include "tests/topology/all_pairs.hpp"

namespace apse::test {
namespace {

Lines card_names() {
  Lines names;
  for (const place each : all_gpus()) names.emplace_back(info_of(each).name);
  return names;
}

TEST_F(FourCards, AGraphStaysOnItsCardThroughUpdatesAndLeavesNothingBehind) {
  start();
  for (const place where : all_gpus()) {
    array<std::int64_t> values = array_on(where, 2, 0);
    graph work;
    for (const std::int64_t value : {0L, -1L, 7L}) {
      on(where, [&] { work.record([&] { values.fill(value); }); });
      work.replay();
      EXPECT_EQ(read_numbers(values), Numbers(2, value));
    }
  }
}

TEST_F(FourCards, PartsAreLinkedIntoOneImageOrElseTheLinkersLogIsReported) {
  start();
  apse_image* image = nullptr;
  const auto link = [&](std::string_view first, std::string_view second) {
    const std::array<apse_image_part, 2> parts{
        {{first.data(), first.size()}, {second.data(), second.size()}}};
    return apse_image_link("pair", parts.data(), parts.size(), gpu(1), &image);
  };
  EXPECT_TRUE(failed(link(".version 7.0", "rubbish"), APSE_ERR_INVALID,
                     {"image pair", "CUDA_ERROR_INVALID_PTX", "part 1 has no .version"}));
  ASSERT_OK(link(".version 7.0 .entry first ()", ".version 7.0 .entry second ()"));
  apse_kernel* kernel = nullptr;
  EXPECT_OK(apse_image_find_kernel(image, "first", &kernel));
  EXPECT_OK(apse_image_find_kernel(image, "second", &kernel));
  apse_occupancy occupancy = APSE_OCCUPANCY_INIT;
  on(gpu(1), [&] { EXPECT_OK(apse_kernel_occupancy(kernel, 256, 0, &occupancy)); });
  EXPECT_EQ((Numbers{occupancy.registers, occupancy.max_block_threads, occupancy.blocks_per_unit}),
            (Numbers{64, 1024, 4}));
  EXPECT_OK(apse_image_unload(image));
}

TEST_F(FourCards, VisibleDevicesDecideTheCountAndOrder) {
  start("GPU-c25e0000-0000-4000-8000-000000000000");
  EXPECT_EQ(card_names(), Lines{"Stand-in 2"});
  EXPECT_EQ(info_of(gpu(0)).numa_node, 1);

  start("MIG-c15e0000-0000-4000-8000-000000000000");
  EXPECT_EQ(card_names(), Lines{"Stand-in 1 MIG"});
  EXPECT_EQ(info_of(gpu(0)).compute_units, 16);

  start("1,0");
  EXPECT_EQ(card_names(), (Lines{"Stand-in 1", "Stand-in 0"}));
  EXPECT_EQ(stand_in::card_at(allocate(gpu(0), 100).addr), 1);
  EXPECT_EQ(stand_in::card_at(allocate(gpu(1), 100).addr), 0);

  start("3,0,GPU-c2,-1,1");
  EXPECT_EQ(card_names(), (Lines{"Stand-in 3", "Stand-in 0", "Stand-in 2"}));
  EXPECT_EQ(apse_peer_access(gpu(0), gpu(1)), 0);
  EXPECT_EQ(apse_peer_access(gpu(0), gpu(2)), 1);
  expect_copies_between_all_pairs(1000);
}

TEST_F(FourCards, OnlyThisSystemsNodesReachTheDriver) {
  const auto nodes_of_host_blocks = [] {
    std::vector<int> nodes;
    for (const place each : all_gpus()) {
      on(each, [&] { nodes.push_back(stand_in::numa_node_at(allocate(host, 100).addr)); });
    }
    return nodes;
  };
  start();
  EXPECT_EQ(info_of(gpu(3)).numa_node, 1);
  EXPECT_EQ(nodes_of_host_blocks(), (std::vector{0, 0, 0, 0}));

  const ScopedVariable as_real{"HWLOC_THISSYSTEM", "1"};
  start();
  EXPECT_EQ(nodes_of_host_blocks(), (std::vector{0, 0, 1, 1}));
}

TEST_F(FourCards, ARankOpensOnlyItsShare) {
  const ScopedVariable job{"PMIX_NAMESPACE", std::to_string(getpid()).c_str()};
  const ScopedVariable rank{"OMPI_COMM_WORLD_LOCAL_RANK", "1"};
  const ScopedVariable size{"OMPI_COMM_WORLD_LOCAL_SIZE", "2"};
  start(nullptr, {}, [](impl::TestBed& bed) {
    bed.adjust_settings = [](impl::Settings& settings) { settings.peer_timeout = {}; };
  });
  EXPECT_EQ(card_names(), (Lines{"Stand-in 2", "Stand-in 3"}));
  EXPECT_EQ(stand_in::leaks().front(), "2 primary context(s)");
  EXPECT_EQ(stand_in::card_at(allocate(gpu(1), 100).addr), 3);
  expect_copies_between_all_pairs(1000);
}

// The stand-in is as old as the toolkit that built it.
#if CUDA_VERSION < 12050
TEST_F(FourCards, AnOldDriverRefusesToSplitThem) {
  const ScopedVariable shown{"CUDA_VISIBLE_DEVICES", nullptr};
  apse_config config = APSE_CONFIG_INIT;
  config.sublocales = 6;
  EXPECT_TRUE(failed(apse_init(&config), APSE_ERR_UNSUPPORTED, {"needs a CUDA 12.5 driver"}));
}
#else
TEST_F(FourCards, MoreSublocalesThanCardsSplitThem) {
  start(nullptr, [](apse_config& config) { config.sublocales = 6; });
  std::vector<std::pair<int, int>> cards_and_sms;
  for (const place each : all_gpus()) {
    cards_and_sms.emplace_back(stand_in::card_at(allocate(each, 100).addr),
                               info_of(each).compute_units);
  }
  EXPECT_EQ(cards_and_sms,
            (decltype(cards_and_sms){{0, 66}, {0, 66}, {1, 66}, {1, 66}, {2, 132}, {3, 132}}));
  EXPECT_EQ(stand_in::counts().green_contexts, 4);
  expect_copies_between_all_pairs(100'001);
}
#endif

TEST_F(FourCards, AKernelIsLoadedAndLaunchedInEachCardsContext) {
  start();
  CUlibrary library{};
  CUkernel code{};
  ASSERT_EQ(cuLibraryLoadData(&library, "idle", nullptr, nullptr, 0, nullptr, nullptr, 0),
            CUDA_SUCCESS);
  ASSERT_EQ(cuLibraryGetKernel(&code, library, "idle"), CUDA_SUCCESS);
  apse_kernel_info info = APSE_KERNEL_INFO_INIT;
  info.name = "idle";
  info.find_device_code = [](void* context) { return context; };
  info.context = code;
  info.device_backend = APSE_BACKEND_CUDA;
  apse_kernel* kernel = nullptr;
  ASSERT_OK(apse_kernel_create(&info, &kernel));

  coforall(all_gpus(), [&](place item) {
    on(item, [&] {
      for (int i = 0; i <= item.sublocale(); ++i) check(apse_launch_over(kernel, 1000, nullptr, 0));
    });
  });
  EXPECT_EQ(stand_in::counts().launches, (std::vector{1, 2, 3, 4}));

  on(gpu(3), [&] {
    for (int launches = 0; launches < 20; launches += 2) {
      batch([&] {
        for (int i = 0; i < 2; ++i) check(apse_launch_over(kernel, 1000, nullptr, 0));
      });
    }
  });
  EXPECT_EQ(stand_in::counts().launches, (std::vector{1, 2, 3, 24}));
  EXPECT_EQ(probe.count(Call::make_graph), 1);
  EXPECT_EQ(stand_in::counts().captures, 0);
  EXPECT_OK(apse_kernel_destroy(kernel));
  EXPECT_EQ(cuLibraryUnload(library), CUDA_SUCCESS);
}

/// Launches the kernel that is its context on each box, and notes what the loop's view allows.
struct IdleLoop {
  apse_kernel* kernel = nullptr;
  Numbers has_atomics{};

  apse_status run(const dist::domain<1>& points, const apse_dist_slice& viewed) {
    const apse_global_view view = apse_global_view_of(viewed, APSE_WRITE);
    apse_loop_info info = APSE_LOOP_INFO_INIT;
    check(apse_function_register("idle loop", serve, &info.function));
    info.layout = points.layout();
    info.args = &view;
    info.args_bytes = sizeof view;
    info.context = this;
    has_atomics.clear();
    return apse_dist_forall(&info, nullptr);
  }

  static apse_status serve(const void* args, std::size_t /*bytes*/, apse_bytes* /*result*/) {
    const auto& share = *static_cast<const apse_loop_share*>(args);
    auto& self = *static_cast<IdleLoop*>(share.context);
    for (const std::int64_t box : range{share.box_count}) {
      check(apse_dist_enter(&share, box));
      check(apse_launch_over(self.kernel, 1000, nullptr, 0));
      self.has_atomics.push_back(
          static_cast<const apse_global_view*>(share.boxes[box]->args)->has_atomics);
    }
    return APSE_OK;
  }
};

TEST_F(FourCards, ADistributedLoopGoesByTheLinksAndBecomesOneGraphOverTheCards) {
  start();
  apse_image* image = nullptr;
  const std::string_view code = ".version 7.0 .entry idle ()";
  ASSERT_OK(apse_image_load("idle", code.data(), code.size(), &image));
  IdleLoop loop;
  ASSERT_OK(apse_image_find_kernel(image, "idle", &loop.kernel));
  {
    const dist::domain<1> linked = dist::block(8, {gpu(0), gpu(1)});
    const dist::domain<1> over_pcie = dist::block(8, {gpu(2), gpu(3)});
    const dist::array<int> near(linked);
    const dist::array<int> far(over_pcie);
    EXPECT_TRUE(failed(loop.run(linked, far[all].raw()), APSE_ERR_UNSUPPORTED,
                       {"loop on GPU 0", "part on GPU 2", "no peers"}));
    EXPECT_OK(loop.run(over_pcie, far[all].raw()));
    EXPECT_EQ(loop.has_atomics, Numbers(2, 0));
    for (int round = 0; round < 10; ++round) EXPECT_OK(loop.run(linked, near[all].raw()));
    EXPECT_EQ(loop.has_atomics, Numbers(2, 1));
    fence();
  }
  EXPECT_EQ(stand_in::counts().launches, (std::vector{10, 10, 1, 1}));
  EXPECT_EQ(stand_in::counts().captures, 1);
  // The fourth to the eighth round. The last two share a list, which has not recurred.
  EXPECT_EQ(probe.count(Call::launch_graph), 5);
  EXPECT_OK(apse_image_unload(image));
}

TEST_F(FourCards, AnExportedSlabCanBeImportedByAPeer) {
  using impl::Range;
  using impl::gpu::Space;
  start();
  impl::gpu::Backend& backend = probe.inner();
  const Space owner{Space::Kind::device, 2, true};
  const Space importer{Space::Kind::device, 3};
  const Range room = Range::of(backend.reserve(owner, 4 * MiB), 4 * MiB);
  const Range slab = Range::of(room.begin, 2 * MiB);
  backend.map(owner, slab);
  const Range imported = backend.import_slab(importer, backend.export_slab(owner, slab), slab.end);

  const impl::gpu::Stream writer = backend.create_stream(2, "writer");
  const impl::gpu::Stream reader = backend.create_stream(3, "reader");
  const apse_ptr seen = allocate(host, 1);
  backend.fill(writer, slab, 42, 1);
  backend.wait_stream(writer);
  backend.copy(reader, seen.addr, imported.end - 1, 1, impl::gpu::Direction::to_host);
  backend.wait_stream(reader);
  EXPECT_EQ(*bytes_at(seen), 42);

  for (const impl::gpu::Stream stream : {writer, reader}) backend.destroy_stream(stream);
  backend.close_slab(importer, imported);
  backend.unmap(owner, slab);
  backend.release(owner, room);
}

enum class Memory : std::uint8_t { mapped, plain, checked };

std::string memory_name(const ::testing::TestParamInfo<Memory>& memory) {
  return Lines{"Mapped", "Plain", "Checked"}[memory.index];
}

class EachMemory : public FourCards, public ::testing::WithParamInterface<Memory> {
 protected:
  void SetUp() override {
    FourCards::SetUp();
    options.can_map = GetParam() != Memory::plain;
    const ScopedVariable check{"APSE_CHECK", GetParam() == Memory::checked ? "1" : "0"};
    start();
  }
};

INSTANTIATE_TEST_SUITE_P(FourCards, EachMemory,
                         ::testing::Values(Memory::mapped, Memory::plain, Memory::checked),
                         memory_name);

// The stand-in finds no kernel in a real image, so these go as on a card that the image does not
// suit.
TEST_P(EachMemory, StridedCopiesTouchOnlyWhatEachCardReaches) {
  std::vector<apse_ptr> blocks;
  for (const place each : {host, gpu(0), gpu(1), gpu(2)})
    blocks.push_back(allocate(each, kRandomCaseBytes));
  expect_random_boxes_to_arrive(blocks, 2);
  for (const std::int64_t pitch : {std::int64_t{2000}, std::int64_t{stand_in::kLargestPitch + 1}}) {
    const StridedCase rows{{1000, 3}, 1, {0, {1, pitch}}, {0, {1, 1001}}};
    EXPECT_TRUE(rows.matches_a_plain_loop(blocks[0], blocks[3]));
    EXPECT_TRUE(rows.matches_a_plain_loop(blocks[3], blocks[0]));
  }
  for (const apse_ptr block : blocks) EXPECT_OK(apse_free(block));
}

TEST_P(EachMemory, CopiesAreDirectBetweenPeersAndStagedBetweenTheRest) {
  for (const place from : all_gpus()) {
    for (const place to : all_gpus()) {
      EXPECT_EQ(apse_peer_access(from, to), from.sublocale() / 2 == to.sublocale() / 2 ? 1 : 0);
    }
  }
  const int of_the_start = stand_in::counts().peer_copies;
  expect_copies_between_all_pairs(1);
  EXPECT_EQ(stand_in::counts().peer_copies - of_the_start, 8)
      << "4 ordered pairs of peers, from both ends";
  expect_copies_between_all_pairs(2 * MiB + 3);
}

TEST_P(EachMemory, AChainOfLargeCopiesOverAllCardsKeepsItsOrder) {
  const std::size_t bytes = 9 * MiB;
  const std::uint32_t word = 0x07070707;
  apse_ptr last = allocate(gpu(0), bytes);
  ASSERT_OK(apse_fill(last, &word, sizeof(word), bytes / sizeof(word)));
  for (const int next : {1, 2, 3, 0}) {
    const apse_ptr block = allocate(gpu(next), bytes);
    ASSERT_OK(apse_copy(block, last, bytes));
    ASSERT_OK(apse_free(std::exchange(last, block)));
  }
  EXPECT_TRUE(read_bytes(last, bytes) == Bytes(bytes, 7));
  ASSERT_OK(apse_free(last));
}

TEST_P(EachMemory, APageLockedBlockAlternatesBetweenGpus) {
  for (const int other : {1, 2}) {
    const std::array targets{allocate(gpu(0), 4 * KiB), allocate(gpu(other), 4 * KiB)};
    for (unsigned round = 0; round < 100; round += 2) {
      for (const unsigned turn : {0U, 1U}) {
        const apse_ptr block = allocate(host, 4 * KiB);
        std::memcpy(bytes_at(block), pattern(4 * KiB, round + turn).data(), 4 * KiB);
        ASSERT_OK(apse_copy(targets[turn], block, 4 * KiB));
        ASSERT_OK(apse_free(block));
      }
      for (const unsigned turn : {0U, 1U}) {
        ASSERT_TRUE(read_bytes(targets[turn], 4 * KiB) == pattern(4 * KiB, round + turn));
      }
    }
    for (const apse_ptr target : targets) ASSERT_OK(apse_free(target));
  }
}

TEST_P(EachMemory, BlocksReturnToTheirPoolsAndTheApplicationKeepsItsDevice) {
  CUcontext chosen{};
  ASSERT_EQ(cuDevicePrimaryCtxRetain(&chosen, 3), CUDA_SUCCESS);
  ASSERT_EQ(cuCtxPushCurrent(chosen), CUDA_SUCCESS);
  const auto step = [&](apse_status status) {
    EXPECT_OK(status);
    CUcontext current{};
    cuCtxGetCurrent(&current);
    EXPECT_EQ(current, chosen);
  };
  std::array<apse_ptr, 2> blocks{};
  for (int index = 0; apse_ptr & block : blocks) {
    step(apse_enter(gpu(index)));
    step(apse_alloc(apse_here(), MiB, &block));
    EXPECT_EQ(stand_in::card_at(block.addr), index);
    EXPECT_EQ(pool_stats(gpu(index++)).live_bytes, MiB);
  }
  step(apse_copy(blocks[1], blocks[0], MiB));
  for (const apse_ptr block : blocks) {
    step(apse_free(block));
    EXPECT_EQ(pool_stats(block.place).live_bytes, 0U);
    step(apse_leave());
  }
  for (const apse_ptr block : blocks) {
    step(apse_pool_trim(block.place, 0));
    EXPECT_EQ(pool_stats(block.place).held_bytes, 0U);
  }
  stop();
  step(APSE_OK);
  EXPECT_EQ(cuCtxPopCurrent(nullptr), CUDA_SUCCESS);
  EXPECT_EQ(cuDevicePrimaryCtxRelease(3), CUDA_SUCCESS);
}

TEST_P(EachMemory, TasksOnAllCardsRunTheNaiveLoopAtOnce) {
  coforall(all_gpus(), [](place item) {
    for (std::int64_t round = 0; round < 50; ++round) {
      array<std::int64_t> a(1000, round + item.sublocale());
      on(gpu(item.sublocale()), [&] {
        const array<std::int64_t> here_copy = a;
        a[999] = -1;
        on(gpu(item.sublocale() + 1), [&] {
          const array<std::int64_t> next_copy = here_copy;  // NOLINT(*-unnecessary-copy-*)
          a = next_copy;
        });
      });
      ASSERT_EQ(a[999], round + item.sublocale());
    }
  });
}

}  // namespace
}  // namespace apse::test
