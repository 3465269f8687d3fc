#include <atomic>
#include <chrono>
#include <future>

#include "tests/chapel/program.hpp"

namespace apse::test {
namespace {

using Launch = ChapelTest;

TEST_F(Launch, ReadsAValueAtTheLaunch) {
  const GpuArray<> a{1};
  Int* data = a.data();
  Int value = 1;
  const Cfg cfg = new_cfg("store", 1, 1, 2);
  pass(cfg, data, value);
  value = 2;
  chpl_gpu_launch_kernel(cfg.get());
  EXPECT_EQ(a.to_host(), Ints{2});
}

TEST_F(Launch, CopiesAnOffloadedRecordAtOnceAndNeverBack) {
  Ints target{1};
  Ints record(10'000, 2);
  const GpuArray<> a{1};
  for (const bool writes_to_the_copy : {true, false}) {
    Int* data = a.data();
    const Cfg cfg = new_cfg("store_pointee", 1, 1, 2);
    if (writes_to_the_copy) {
      chpl_gpu_arg_offload(cfg.get(), target.data(), sizeof(Int));
    } else {
      pass(cfg, data);
    }
    chpl_gpu_arg_offload(cfg.get(), record.data(), record.size() * sizeof(Int));
    ++record[0];
    chpl_gpu_launch_kernel(cfg.get());
  }
  EXPECT_EQ(counts(), (Counts{2, 0, 0, 0}));
  EXPECT_EQ(target, Ints{1});
  EXPECT_EQ(a.to_host(), Ints{3});
}

TEST_F(Launch, OffloadsAnEmptyRecordAsNull) {
  const Owned<Int> result = new_object<Int>();
  Int* to = result.get();
  const Cfg cfg = new_cfg("store_pointee", 1, 1, 2);
  pass(cfg, to);
  chpl_gpu_arg_offload(cfg.get(), &to, 0);
  chpl_gpu_launch_kernel(cfg.get());
  EXPECT_EQ(*result, -1);
}

TEST_F(Launch, GivesAKernelItsNodeLineAndFile) {
  chpl_nodeID = 5;
  restart();
  for (c_sublocid_t gpu = 0; gpu < chpl_gpu_num_devices; ++gpu) {
    chpl_task_setSubloc(gpu);
    const GpuArray<> site{3};
    launch("store_site", 1, 1, site.data());
    EXPECT_EQ(site.to_host(), (Ints{5, kLine, kFile}));
  }
}

TEST_F(Launch, TakesThreeDimensions) {
  const GpuArray<> cells{std::size_t{2} * 6 * 4};
  Int* data = cells.data();
  const Cfg cfg{
      chpl_gpu_init_kernel_cfg_3d("store_coordinates", 1, 2, 2, 2, 3, 2, 1, 0, 0, 0, kLine, kFile),
      chpl_gpu_deinit_kernel_cfg};
  pass(cfg, data);
  EXPECT_EQ(verbose_lines([&] { chpl_gpu_launch_kernel(cfg.get()); }),
            "0 (gpu 0): test.chpl:12: kernel launch (grid size: 1x2x2, block size: 2x3x2)\n");
  Ints expected;
  for (Int cell = 0; cell < 48; ++cell) {
    expected.push_back(cell / 12 * 100 + cell / 2 % 6 * 10 + cell % 2);
  }
  EXPECT_EQ(cells.to_host(), expected);
}

TEST_F(Launch, OfNoThreadsRunsCountsAndLeaksNothing) {
  for (const Int threads : {0, -3}) {
    Int record = 1;
    const Cfg cfg = new_cfg("halt_unless_zero", threads, kBlock, 1);
    chpl_gpu_arg_offload(cfg.get(), &record, sizeof record);
    chpl_gpu_launch_kernel(cfg.get());
  }
  EXPECT_EQ(counts(), Counts{});
}

/// The second field of the privatized object `pid`, as a kernel sees it.
Int read_private(Int pid, const Ints& offloaded) {
  const Owned<Int> result = new_object<Int>();
  Int* to = result.get();
  const Cfg cfg = new_cfg("store_private", 1, 1, 2, static_cast<int>(offloaded.size()));
  for (const Int each : offloaded) chpl_gpu_pid_offload(cfg.get(), each, 2 * sizeof(Int));
  pass(cfg, to, pid);
  chpl_gpu_launch_kernel(cfg.get());
  return *result;
}

class Privatized : public ChapelTest {
 protected:
  static constexpr int kObjects = 24;

  Privatized() {
    for (std::size_t pid = 0; pid < kObjects; ++pid) {
      objects_[pid] = {0, 100 + static_cast<Int>(pid)};
      table_[pid].obj = &objects_[pid];
    }
    chpl_privateObjects = table_.data();
  }

  std::array<std::array<Int, 2>, kObjects> objects_{};
  std::array<chpl_privateObject_t, kObjects> table_{};
};

TEST_F(Privatized, ObjectsReachTheKernelAndNegativePidsAreSkipped) {
  EXPECT_EQ(read_private(3, {-1, 3, -1000, 0}), 103);
  EXPECT_EQ(read_private(0, {-1, 3, -1000, 0}), 100);
  EXPECT_EQ(counts(), (Counts{2, 0, 0, 0}));
}

TEST_F(Privatized, TheKernelSeesACopyFromTheTimeOfTheOffload) {
  const GpuArray<> a{1};
  Int* to = a.data();
  Int pid = 2;
  const Cfg cfg = new_cfg("store_private", 1, 1, 2, 1);
  chpl_gpu_pid_offload(cfg.get(), pid, sizeof objects_[2]);
  objects_[2][1] = 0;
  pass(cfg, to, pid);
  chpl_gpu_launch_kernel(cfg.get());
  EXPECT_EQ(a.to_host(), Ints{102});
}

TEST_F(Privatized, TasksOnOneGpuEachSeeTheirOwnTable) {
  coforall(kObjects, [](int pid) {
    chpl_task_setSubloc(0);
    for (int round = 0; round < 10; ++round) EXPECT_EQ(read_private(pid, {pid}), 100 + pid);
  });
}

TEST_F(Privatized, AnImageWithNoTableIsRefused) {
  restart(Image::gate);
  EXPECT_TRUE(is_fatal([] { read_private(1, {1}); }, "the image has no chpl_privateObjects"));
}

using Halt = ChapelTest;

TEST_F(Halt, IsFatalAtTheLaunchThatHalted) {
  launch("halt_unless_zero", 1, 1, Int{0});
  EXPECT_TRUE(is_fatal([] { launch("halt_unless_zero", 1, 1, Int{1}); },
                       "test.chpl:12: halt reached in GPU kernel"));
  EXPECT_NO_THROW(launch("halt_unless_zero", 1, 1, Int{0}));
}

TEST_F(Halt, ComesBeforeTheWrappers) {
  Int value = 1;
  const Cfg cfg = new_cfg("halt_with_reduction", 1, 1, 1, 0, 1);
  chpl_gpu_arg_reduce(cfg.get(), &value, sizeof value,
                      [](void*, int, void*, int*) { ADD_FAILURE() << "the wrapper ran"; });
  EXPECT_TRUE(is_fatal([&] { chpl_gpu_launch_kernel(cfg.get()); }, "halt reached"));
}

TEST_F(Halt, IsNeitherSeenNorClearedByAnotherTasksLaunch) {
  const Owned<int> halted = new_object<int>();
  const Owned<int> released = new_object<int>();
  auto halting = std::async(std::launch::async, [&] {
    chpl_task_setSubloc(0);
    return is_fatal([&] { launch("halt_and_linger", 1, 1, halted.get(), released.get()); },
                    "halt reached");
  });
  while (std::atomic_ref{*halted} == 0 &&
         halting.wait_for(std::chrono::milliseconds{1}) != std::future_status::ready) {
  }
  EXPECT_NO_THROW(launch("halt_unless_zero", 1, 1, Int{0}));
  std::atomic_ref{* released} = 1;
  EXPECT_TRUE(halting.get());
}

}  // namespace
}  // namespace apse::test
