// Programs of Chapel's test/gpu/native, by their names there, as the calls that they come to.
#include <limits>
#include <type_traits>

#include "tests/chapel/program.hpp"

namespace apse::test {
namespace {

using KnownAnswer = ChapelTest;

TEST_F(KnownAnswer, Diags) {
  Ints result;
  EXPECT_EQ(verbose_lines([&] {
              const GpuArray a{Ints(10, 1)};
              a.forall("add", Int{1});
              result = a.to_host();
            }),
            "0 (gpu 0): test.chpl:12: copy from host to device, 80 bytes, commid 7\n"
            "0 (gpu 0): test.chpl:12: kernel launch (grid size: 1x1x1, block size: 512x1x1)\n"
            "0 (gpu 0): test.chpl:12: copy from device to host, 80 bytes, commid 7\n");
  EXPECT_EQ(result, Ints(10, 2));
  EXPECT_EQ(counts(), (Counts{1, 1, 1, 0}));
  chpl_gpu_resetDiagnosticsHere();
  EXPECT_EQ(counts(), Counts{});
}

TEST_F(KnownAnswer, CommBasic) {
  const GpuArray<> a{10};
  a.forall("fill", Int{1});
  const GpuArray c{a.to_host()};
  c.forall("add", Int{1});
  a.assign(c);
  EXPECT_EQ(counts(), (Counts{2, 1, 1, 1}));
  EXPECT_EQ(a.to_host(), Ints(10, 2));
}

TEST_F(KnownAnswer, DiagsGridSize) {
  const GpuArray a{Ints(1500)};
  int block = 0;
  for (const int grid : {12, 6, 4, 3, 3, 2, 2, 2}) {
    block += 128;
    EXPECT_EQ(verbose_lines([&] { launch("add", 1500, block, Int{1499}, a.data(), Int{1}); }),
              "0 (gpu 0): test.chpl:12: kernel launch (grid size: " + std::to_string(grid) +
                  "x1x1, block size: " + std::to_string(block) + "x1x1)\n");
  }
  EXPECT_EQ(a.to_host(), Ints(1500, 8));
}

TEST_F(KnownAnswer, IllegalBlockSize) {
  for (const int block : {0, -10}) {
    EXPECT_TRUE(is_fatal([&] { new_cfg("fill", 10, block, 3); },
                         "test.chpl:12: Illegal block size was specified for the GPU kernel: " +
                             std::to_string(block)));
  }
}

/// `reductions` are sum, min, max, minloc and maxloc.
template <class T>
void expect_reductions(const std::array<reduce_wrapper_fn_t, 5>& reductions) {
  constexpr bool kIsBool = std::is_same_v<T, bool>;
  constexpr int kUntouched = -7;
  std::array<T, 100> values{};
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<T>(i);
  const GpuArray<T> a{values.size()};
  chpl_gpu_copy_host_to_device(0, a.data(), values.data(), sizeof values, 0, kLine, kFile);

  const auto sum = static_cast<T>(sizeof(T) == 1 ? 86 : 4950);
  const auto most = static_cast<T>(99);
  const std::array<T, 5> answers{sum, T{}, most, T{}, most};
  const std::array<int, 5> indices{kUntouched, kUntouched, kUntouched, 0, kIsBool ? 1 : 99};
  for (std::size_t i = 0; i < reductions.size(); ++i) {
    T value = static_cast<T>(answers[i] == T{});
    int index = kUntouched;
    reductions[i](a.data(), 100, &value, &index);
    EXPECT_EQ(value, answers[i]) << i;
    EXPECT_EQ(index, indices[i]) << i;
  }
}

#define REDUCTION_TEST(T, name)                                                \
  TEST_F(KnownAnswer, ReductionBasic##name) {                                  \
    expect_reductions<T>({chpl_gpu_sum_reduce_##T, chpl_gpu_min_reduce_##T,    \
                          chpl_gpu_max_reduce_##T, chpl_gpu_minloc_reduce_##T, \
                          chpl_gpu_maxloc_reduce_##T});                        \
    EXPECT_EQ(counts(), (Counts{0, 1, 0, 0}));                                 \
  }
APSE_CHAPEL_TYPES(REDUCTION_TEST)

TEST_F(KnownAnswer, ReductionCombos) {
  for (const int block : {kBlock, 3}) {
    Int first = 1;
    Int last = 10;
    Int sum = 0;
    Int least = std::numeric_limits<Int>::max();
    Int most = std::numeric_limits<Int>::min();
    const Cfg cfg = new_cfg("sum_min_max", 10, block, 5, 0, 3);
    pass(cfg, first, last);
    chpl_gpu_arg_reduce(cfg.get(), &sum, sizeof sum, chpl_gpu_sum_reduce_int64_t);
    chpl_gpu_arg_reduce(cfg.get(), &least, sizeof least, chpl_gpu_min_reduce_int64_t);
    chpl_gpu_arg_reduce(cfg.get(), &most, sizeof most, chpl_gpu_max_reduce_int64_t);
    chpl_gpu_launch_kernel(cfg.get());
    EXPECT_EQ((Ints{sum, least, most}), (Ints{55, 1, 10}));
  }
  EXPECT_EQ(counts(), (Counts{2, 0, 0, 0}));
}

TEST_F(KnownAnswer, StridedBasics) {
  Ints host(100, 5);
  const GpuArray<> a{20};
  std::array<std::size_t, 2> count{2, 10};
  std::size_t wide = 10;
  std::size_t narrow = 2;
  chpl_gpu_comm_get_strd(0, a.data(), &narrow, 0, kHost, host.data(), &wide, count.data(), 1,
                         sizeof(Int), kCommId, kLine, kFile);
  a.forall("add", Int{-4});
  chpl_gpu_comm_put_strd(0, host.data(), &wide, 0, kHost, a.data(), &narrow, count.data(), 1,
                         sizeof(Int), kCommId, kLine, kFile);
  for (std::size_t i = 0; i < host.size(); ++i) EXPECT_EQ(host[i], i % 10 < 2 ? 1 : 5) << i;
  EXPECT_EQ(counts(), (Counts{1, 10, 10, 0}));
}

TEST_F(KnownAnswer, Jacobi) {
  const GpuArray<double> a{12};
  const GpuArray<double> b{12};
  // A double's zero has an integer's bits.
  a.forall("fill", Int{0});
  b.forall("fill", Int{0});
  launch("number", 10, kBlock, Int{1}, Int{10}, a.data());
  std::vector<double> expected = counting_from<double>(0, 12);
  expected.back() = 0;
  for (int half_step = 0; half_step < 20; ++half_step) {
    const bool is_even = half_step % 2 == 0;
    launch("smooth", 10, kBlock, Int{1}, Int{10}, (is_even ? b : a).data(),
           (is_even ? a : b).data());
    const std::vector<double> old = expected;
    for (std::size_t i = 1; i <= 10; ++i) expected[i] = (old[i - 1] + old[i] + old[i + 1]) / 3;
  }
  EXPECT_EQ(counts(), (Counts{23, 0, 0, 0}));
  EXPECT_EQ(a.to_host(), expected);
}

TEST_F(KnownAnswer, MultiGpu) {
  coforall(chpl_gpu_num_devices, [](int gpu) {
    chpl_task_setSubloc(gpu);
    const GpuArray<> a{1000};
    const GpuArray<> b{1000};
    const GpuArray<> c{1000};
    b.forall("fill", Int{2});
    c.forall("fill", Int{3});
    a.forall("triad", b.data(), c.data(), Int{10});
    EXPECT_EQ(a.to_host(), Ints(1000, 32));
  });
  const auto gpus = static_cast<std::uint64_t>(chpl_gpu_num_devices);
  EXPECT_EQ(counts(), (Counts{3 * gpus, 0, gpus, 0}));
}

TEST_F(KnownAnswer, DataPingPong) {
  const GpuArray a{counting_from(1, 10)};
  a.forall("add_series");
  EXPECT_EQ(a.to_host(), counting_from(38, 10));
  EXPECT_EQ(counts(), (Counts{1, 1, 1, 0}));
}

TEST_F(KnownAnswer, RefIntentScalar) {
  Int x = 1;
  Int two = 2;
  const Cfg cfg = new_cfg("store", 1, 1, 2, 0, 0, 1);
  chpl_gpu_arg_host_register(cfg.get(), &x, sizeof x);
  pass(cfg, two);
  chpl_gpu_launch_kernel(cfg.get());
  EXPECT_EQ(x, 2);
  EXPECT_EQ(counts(), (Counts{1, 0, 0, 0}));
}

TEST_F(KnownAnswer, OuterRef) {
  Int outer = 1234;
  const GpuArray a{Ints(2)};
  launch("store", 1, 1, a.data(), outer);
  Int* second = a.data() + 1;
  const Cfg cfg = new_cfg("store_pointee", 1, 1, 2, 0, 0, 1);
  pass(cfg, second);
  chpl_gpu_arg_host_register(cfg.get(), &outer, sizeof outer);
  chpl_gpu_launch_kernel(cfg.get());
  EXPECT_EQ(a.to_host(), Ints(2, 1234));
}

TEST_F(KnownAnswer, ItersPerThread) {
  const GpuArray<> ids{25};
  launch("store_thread_ids", 9, 5, Int{3}, Int{1}, Int{25}, ids.data());
  EXPECT_EQ(ids.to_host(),
            (Ints{0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 0, 0, 0, 1, 1, 1, 2, 2, 2, 3}));
}

}  // namespace
}  // namespace apse::test
