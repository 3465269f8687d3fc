#include <apse/info.h>

#include <limits>

#include "tests/chapel/program.hpp"

namespace apse::test {
namespace {

using BadInput = ChapelTest;

TEST_F(BadInput, CallsBeforeTheStart) {
  apse_chapel_finalize();
  EXPECT_EQ(chpl_gpu_num_devices, -1);
  EXPECT_TRUE(is_fatal([] { new_object<Int>(); }, "chpl_gpu_init has not been called"));
  EXPECT_TRUE(is_fatal([] { new_cfg("fill", 1, 1, 3); }, "chpl_gpu_init has not been called"));
  // Chapel's tasks and heap make these at any time.
  chpl_gpu_task_fence();
  chpl_gpu_task_end();
  void* const memory = chpl_mem_alloc(80'000, 0, kLine, kFile);
  EXPECT_FALSE(chpl_gpu_is_device_ptr(memory));
  chpl_mem_free(memory, kLine, kFile);
}

TEST_F(BadInput, ADamagedImage) {
  EXPECT_TRUE(is_fatal([] { restart(Image::damaged); }, "chpl_gpuBinary"));
  EXPECT_EQ(chpl_gpu_num_devices, -1);
}

TEST_F(BadInput, SublocalesAndNodesThatAreNoGpuHere) {
  Int value = 0;
  EXPECT_TRUE(is_fatal([&] { chpl_gpu_comm_put(1, kHost, &value, kHost, &value, 8, 0, 3, kFile); },
                       "test.chpl:3: node 0 cannot reach node 1"));
  EXPECT_TRUE(is_fatal([&] { chpl_gpu_comm_get(kHost, &value, 0, 300, &value, 8, 0, 3, kFile); },
                       "no GPU 300"));
  EXPECT_TRUE(is_fatal([] { chpl_gpu_device_clock_rate(300); }, "no GPU 300"));
  EXPECT_TRUE(is_fatal([] { chpl_gpu_query_attribute(0, 9999); }, "9999 is no CHPL_GPU_ATTRIBUTE"));
  chpl_task_setSubloc(kHost);
  EXPECT_TRUE(is_fatal([] { GpuArray<>{1}; }, "sublocale -1 is the host"));
  EXPECT_TRUE(is_fatal([] { new_cfg("fill", 1, 1, 3); }, "sublocale -1 is the host"));
}

TEST_F(BadInput, Launches) {
  EXPECT_TRUE(is_fatal([] { launch("no_such_kernel", 1, 1); }, "no_such_kernel"));
  EXPECT_TRUE(is_fatal([] { launch("halt_unless_zero", 1, 2048, Int{0}); }, "2048"));
  EXPECT_TRUE(is_fatal([] { new_cfg(nullptr, 1, 1, 0); }, "the kernel's name is null"));
  EXPECT_TRUE(is_fatal([] { new_cfg("fill", std::numeric_limits<Int>::max(), kBlock, 3); },
                       "more than a grid can have"));
  EXPECT_TRUE(is_fatal([] { chpl_gpu_launch_kernel(nullptr); }, "cfg is null"));
  EXPECT_TRUE(is_fatal([] { chpl_gpu_launch_kernel(new_cfg("fill", 1, 1, 3).get()); },
                       "the launch of fill announced 3 argument(s)"));
  EXPECT_TRUE(is_fatal([] { chpl_gpu_arg_pass(new_cfg("fill", 1, 1, 3).get(), nullptr); },
                       "argument 0 of fill is null"));
  EXPECT_TRUE(is_fatal([] { chpl_gpu_pid_offload(new_cfg("fill", 1, 1, 3, 1).get(), 0, 8); },
                       "chpl_privateObjects is null"));
}

TEST_F(BadInput, TheLineAndFileHideNeitherAMissingArgumentNorASurplusOne) {
  if (apse_active_backend() == APSE_BACKEND_HIP) GTEST_SKIP() << "HIP does not tell signatures";
  const Int zero = 0;
  EXPECT_TRUE(
      is_fatal([&] { launch("store", 1, 1, zero); }, "has 2 parameter(s), but was given 1"));
  EXPECT_TRUE(is_fatal([&] { launch("store", 1, 1, zero, zero, zero); }, "but was given 3"));
  EXPECT_TRUE(is_fatal([&] { launch("fill", 1, 1, zero); }, "has 3 parameter(s), but was given 1"));
}

TEST_F(BadInput, Reductions) {
  Int sum = 0;
  const auto add_reduction = [&](const Cfg& cfg) {
    chpl_gpu_arg_reduce(cfg.get(), &sum, sizeof sum, chpl_gpu_sum_reduce_int64_t);
  };
  const Cfg square{chpl_gpu_init_kernel_cfg_3d("sum", 1, 1, 1, 2, 2, 1, 1, 0, 1, 0, kLine, kFile),
                   chpl_gpu_deinit_kernel_cfg};
  EXPECT_TRUE(is_fatal([&] { add_reduction(square); }, "needs a one-dimensional block"));
  EXPECT_TRUE(is_fatal([&] { add_reduction(new_cfg("sum", 0, 1, 1, 0, 1)); }, "no threads"));
  EXPECT_TRUE(is_fatal([&] { chpl_gpu_sum_reduce_int64_t(&sum, -1, &sum, nullptr); }, "-1"));
}

TEST_F(BadInput, PointersAndSizes) {
  const GpuArray<> a{10};
  Ints host(11);
  const auto upload = [&](void* to, std::size_t bytes) {
    chpl_gpu_copy_host_to_device(0, to, host.data(), bytes, 0, kLine, kFile);
  };
  EXPECT_TRUE(is_fatal([&] { upload(a.data(), 88); }, "88 bytes"));
  EXPECT_TRUE(is_fatal([&] { upload(host.data(), 8); }, "is not in live GPU memory"));
  EXPECT_NO_THROW(upload(nullptr, 0));
  EXPECT_TRUE(is_fatal([&] { chpl_gpu_get_alloc_size(host.data()); }, "not in live GPU memory"));
  Int* const freed = GpuArray<>{1}.data();
  for (Int* const no_block : {host.data(), a.data() + 1, freed}) {
    EXPECT_TRUE(is_fatal([&] { FreeOnGpu{}(no_block); }, "is not the start of a live block"));
  }
  constexpr std::size_t kHuge = std::size_t{1} << 60;
  EXPECT_TRUE(is_fatal([] { chpl_gpu_mem_calloc(kHuge, 32, 0, kLine, kFile); }, "overflows"));
  EXPECT_TRUE(is_fatal([] { GpuArray<char>{kHuge}; }, "test.chpl:12: apse_alloc: no room"));
}

TEST_F(BadInput, StridedTransfers) {
  Int value = 0;
  std::array<std::size_t, 2> count{1, 1};
  const auto put = [&](std::size_t* strides, std::int32_t levels) {
    chpl_gpu_comm_put_strd(kHost, &value, strides, 0, kHost, &value, strides, count.data(), levels,
                           sizeof value, 0, kLine, kFile);
  };
  EXPECT_TRUE(is_fatal([&] { put(count.data(), -1); }, "cannot have -1 levels"));
  EXPECT_TRUE(is_fatal([&] { put(nullptr, 1); }, "strides is null"));
}

}  // namespace
}  // namespace apse::test
