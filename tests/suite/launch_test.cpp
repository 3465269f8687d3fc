// Kernels through the C ABI, and from a file that no GPU compiler has seen.
#include <array>

#include "tests/support/kernels.hpp"
#include "tests/support/runtime_test.hpp"

namespace apse::test {
namespace {

using Launches = RuntimeTest;
using Kernel = std::unique_ptr<apse_kernel, apse_status (*)(apse_kernel*)>;

constexpr apse_shape kOneThread{{1, 1, 1}, {1, 1, 1}, 0};

Kernel create(const apse_kernel_info& info) {
  apse_kernel* kernel = nullptr;
  check(apse_kernel_create(&info, &kernel));
  return {kernel, apse_kernel_destroy};
}

template <class T>
apse_arg by_value(const T& value) {
  return {&value, sizeof(T), alignof(T), APSE_ARG_VALUE, nullptr};
}

TEST_F(Launches, EveryThreadOfAThreeDimensionalShapeRunsOnceWithTheArgumentsOfItsCall) {
  const Kernel kernel = create(add_thread_number_kernel());
  ASSERT_OK(apse_kernel_preload(kernel.get()));  // Loading may wait for the gate.
  const apse_shape shape{{2, 3, 4}, {5, 2, 3}, 0};
  for (const place where : {gpu(), host}) {
    array<std::int64_t> numbers = array_on(where, 720, 0);
    view<std::int64_t> target = numbers.view();
    std::int64_t factor = 1;
    const std::array args{by_value(target), by_value(factor)};
    on(where, [&] {
      const Gate gate = new_gate();
      if (where.is_gpu()) gate.hold(where);
      ASSERT_OK(apse_launch(kernel.get(), &shape, args.data(), args.size()));
      factor = 10;
      ASSERT_OK(apse_launch(kernel.get(), &shape, args.data(), args.size()));
      target = {};
      gate.open();
    });
    Numbers expected;
    for (std::int64_t i = 0; i < 720; ++i) expected.push_back(11 * i);
    EXPECT_EQ(read_numbers(numbers), expected);
  }
}

TEST_F(Launches, APreloadedKernelIsNotLoadedByItsLaunches) {
  const Kernel kernel = create(add_thread_number_kernel());
  ASSERT_OK(apse_kernel_preload(kernel.get()));
  EXPECT_EQ(probe.count(Call::load), all_gpus().size());
  for (const place where : all_gpus()) {
    array<std::int64_t> numbers = array_on(where, 1, 0);
    const view<std::int64_t> target = numbers.view();
    const std::int64_t factor = 1;
    const std::array args{by_value(target), by_value(factor)};
    on(where, [&] { ASSERT_OK(apse_launch(kernel.get(), &kOneThread, args.data(), args.size())); });
  }
  EXPECT_EQ(probe.count(Call::load), all_gpus().size());
}

TEST_F(Launches, TheLoopsOfAProgramAreLoadedAsApseStarts) {
  if (runs_on_cpu()) GTEST_SKIP() << "the CPU back end has nothing to load";
  on(gpu(), do_nothing);
  EXPECT_EQ(probe.count(Call::load), 0U);
}

TEST_F(Launches, AKernelOutlivesTheRuntimeAndALaunchOutlivesItsKernel) {
  stop();
  Kernel kernel = create(add_thread_number_kernel());
  for (const int sublocales : {1, 2}) {
    restart([&](apse_config& config) { config.sublocales = sublocales; });
    array<std::int64_t> numbers = array_on(gpu(1), 2, 5);
    const view<std::int64_t> target = numbers.view();
    const std::int64_t factor = 3;
    const std::array args{by_value(target), by_value(factor)};
    const apse_shape two_threads{{1, 1, 1}, {2, 1, 1}, 0};
    on(gpu(1), [&] {
      const Gate gate = new_gate();
      ASSERT_OK(apse_kernel_preload(kernel.get()));
      gate.hold(here());
      ASSERT_OK(apse_launch(kernel.get(), &two_threads, args.data(), args.size()));
      if (sublocales == 2) kernel.reset();
      gate.open();
    });
    EXPECT_EQ(read_numbers(numbers), (Numbers{5, 8}));
  }
}

TEST_F(Launches, ABadOneNamesTheKernelAndRunsNothing) {
  const Kernel kernel = create(add_thread_number_kernel());
  const std::array<char, 40'000> large{};
  const auto refused = [&](apse_shape shape, apse_arg arg, apse_status status,
                           std::string_view words) {
    return failed(apse_launch(kernel.get(), &shape, &arg, 1), status,
                  {"add_thread_number", "GPU 0", words});
  };
  on(gpu(), [&] {
    const apse_arg fine = by_value(large[0]);
    EXPECT_TRUE(refused({{1, 1, 1}, {0, 1, 1}, 0}, fine, APSE_ERR_INVALID, "0 x 1 x 1"));
    EXPECT_TRUE(refused({{1, 1, 1}, {64, 17, 1}, 0}, fine, APSE_ERR_INVALID, "64 x 17 x 1"));
    EXPECT_TRUE(refused({{1, 65'536, 1}, {1, 1, 1}, 0}, fine, APSE_ERR_INVALID, "grid"));
    EXPECT_TRUE(refused(kOneThread, {}, APSE_ERR_INVALID, "argument 0 is null"));
    EXPECT_TRUE(
        refused(kOneThread, {&large, 3, 3, 0, nullptr}, APSE_ERR_INVALID, "alignment of 3"));
    EXPECT_TRUE(refused(kOneThread, by_value(large), APSE_ERR_LIMIT, "40000 bytes"));
    const apse_shape empty{{4, 0, 1}, {1, 1, 1}, 0};
    EXPECT_OK(apse_launch(kernel.get(), &empty, &fine, 1));
  });
  EXPECT_EQ(probe.count(Call::launch), 0U);
  EXPECT_TRUE(failed(apse_launch(nullptr, &kOneThread, nullptr, 0), APSE_ERR_INVALID,
                     {"`kernel` is null"}));
  EXPECT_TRUE(throws([] { create(APSE_KERNEL_INFO_INIT); }, APSE_ERR_INVALID, {"neither"}));
}

TEST_F(Launches, ALoopFromAPlainCompilerRunsOnTheCpuAndIsAClearErrorOnAGpu) {
  array<std::int64_t> numbers = array_on(gpu(), 100, 1);
  const auto triple = [v = numbers.view()] {
    on(gpu(), [&] { forall(v.size(), [=] APSE_KERNEL(std::int64_t i) { v[i] *= 3; }); });
  };
  if (runs_on_cpu()) {
    triple();
  } else {
    EXPECT_TRUE(
        throws(triple, APSE_ERR_UNSUPPORTED, {"forall<", "no code for", "compile it with"}));
  }
  EXPECT_EQ(read_numbers(numbers), Numbers(100, runs_on_cpu() ? 3 : 1));
}

}  // namespace
}  // namespace apse::test
