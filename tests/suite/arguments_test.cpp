// Closures and arguments of any size and alignment.
#include <array>
#include <memory>

#include "tests/images/parameters.hpp"
#include "tests/support/runtime_test.hpp"

namespace apse::test {
namespace {

using Arguments = RuntimeTest;

template <std::size_t kBytes>
using Blob = std::array<std::uint8_t, kBytes>;

template <std::size_t kBytes>
void spill(view<std::uint8_t> out, const Blob<kBytes>& blob) {
  forall(out.size(),
         [=] APSE_KERNEL(std::int64_t i) { out[i] = blob[static_cast<std::size_t>(i)]; });
}

/// Two launches wait on a held stream while the caller's copy changes.
template <std::size_t kBytes>
void expect_each_launch_to_keep_its_closure(Gate gate) {
  on(gpu(), [&] {
    array<std::uint8_t> out(2 * kBytes, uninitialized);
    const Bytes expected = pattern(2 * kBytes);
    const auto blob = std::make_unique<Blob<kBytes>>();
    gate.hold(here());
    for (const std::size_t offset : {std::size_t{0}, kBytes}) {
      std::copy_n(&expected[offset], kBytes, blob->begin());
      spill({out.view().data() + offset, kBytes}, *blob);
    }
    *blob = {};
    gate.open();
    EXPECT_TRUE(read_bytes(out.ptr(), 2 * kBytes) == expected) << kBytes << " bytes";
  });
}

TEST_F(Arguments, AClosureOfAnySizeIsCopiedByItsLaunch) {
  expect_each_launch_to_keep_its_closure<100>(new_gate());
  // With its view, this is exactly as large as a closure that goes by value may be.
  expect_each_launch_to_keep_its_closure<detail::most_body_bytes - 16>(new_gate());
  expect_each_launch_to_keep_its_closure<4096>(new_gate());
  expect_each_launch_to_keep_its_closure<4097>(new_gate());
  expect_each_launch_to_keep_its_closure<40'000>(new_gate());
  expect_each_launch_to_keep_its_closure<200'000>(new_gate());
}

/// Writes each value, or -1 for one that is misaligned.
APSE_KERNEL void report(view<std::int64_t> out, const char* a, const double* b, const short* c,
                        const Aligned<16>* d, const bool* e, const Aligned<1024>* f) {
  const auto checked = [](const void* at, std::size_t alignment, std::int64_t value) {
    return reinterpret_cast<std::uintptr_t>(at) % alignment == 0 ? value : -1;
  };
  out[0] = checked(a, 1, *a);
  out[1] = checked(b, 8, static_cast<std::int64_t>(*b));
  out[2] = checked(c, 2, *c);
  out[3] = checked(d, 16, d->value);
  out[4] = checked(e, 1, *e ? 1 : 0);
  out[5] = checked(f, 1024, f->value);
}

template <class T>
const T* pointer_argument(void* arg) {
  return *static_cast<const T* const*>(arg);
}

void report_on_cpu(const apse_block* /*block*/, void* const* args) {
  report(*static_cast<view<std::int64_t>*>(args[0]), pointer_argument<char>(args[1]),
         pointer_argument<double>(args[2]), pointer_argument<short>(args[3]),
         pointer_argument<Aligned<16>>(args[4]), pointer_argument<bool>(args[5]),
         pointer_argument<Aligned<1024>>(args[6]));
}

#ifdef APSE_DETAIL_DEVICE_COMPILER
__global__ void report_on_gpu(view<std::int64_t> out, const char* a, const double* b,
                              const short* c, const Aligned<16>* d, const bool* e,
                              const Aligned<1024>* f) {
  report(out, a, b, c, d, e, f);
}
#endif

template <class T>
apse_arg offloaded(const T& value) {
  return {&value, sizeof(T), alignof(T), APSE_ARG_OFFLOAD, nullptr};
}

class Reporter {
 public:
  Reporter() {
    apse_kernel_info info = APSE_KERNEL_INFO_INIT;
    info.host_entry = report_on_cpu;
    info.flags = APSE_KERNEL_PRELOAD;
#ifdef APSE_DETAIL_DEVICE_COMPILER
    info.find_device_code = detail::find_device_code;
    info.context = reinterpret_cast<void*>(report_on_gpu);
    info.device_backend = detail::device_backend;
#endif
    check(apse_kernel_create(&info, &kernel_));
  }
  Reporter(const Reporter&) = delete;
  Reporter& operator=(const Reporter&) = delete;
  ~Reporter() { apse_kernel_destroy(kernel_); }

  void launch(view<std::int64_t> out, std::int64_t last) const {
    const char a = 'a';
    const double b = 2;
    const short c = 3;
    const Aligned<16> d{4};
    const bool e = true;
    const Aligned<1024> f{last};
    const std::array args{detail::argument(out), offloaded(a), offloaded(b), offloaded(c),
                          offloaded(d),          offloaded(e), offloaded(f)};
    const apse_shape one_thread{{1, 1, 1}, {1, 1, 1}, 0};
    check(apse_launch(kernel_, &one_thread, args.data(), args.size()));
  }

 private:
  apse_kernel* kernel_ = nullptr;
};

TEST_F(Arguments, OffloadedOnesArriveWithTheirValuesAndAlignments) {
  const Reporter reporter;
  for (const place where : {gpu(), host}) {
    array<std::int64_t> out = array_on(where, 6, 0);
    on(where, [&] { reporter.launch(out.view(), 6); });
    EXPECT_EQ(read_numbers(out), (Numbers{'a', 2, 3, 4, 1, 6}));
  }
}

TEST_F(Arguments, AllOffloadedOnesTravelInOneCopyWithNoWaitAndNoAllocation) {
  constexpr std::int64_t kLaunches = 20;
  const Reporter reporter;
  array<std::int64_t> out = array_on(gpu(), 6 * kLaunches, 0);
  on(gpu(), [&] {
    reporter.launch(out.view(), 0);
    const Gate gate = new_gate();
    gate.hold(here());
    probe.reset_counts();
    for (std::int64_t i = 0; i < kLaunches; ++i) reporter.launch({out.view().data() + 6 * i, 6}, i);
    EXPECT_EQ(probe.count(Call::copy), std::uint64_t{kLaunches});
    EXPECT_EQ(probe.all_calls(), 2 * std::uint64_t{kLaunches});
    gate.open();
  });
  const Numbers seen = read_numbers(out);
  for (std::int64_t i = 0; i < kLaunches; ++i)
    EXPECT_EQ(seen[static_cast<std::size_t>(6 * i + 5)], i);
}

TEST_F(Arguments, BranchesDoNotShareTheirOffloadedOnes) {
  const Reporter reporter;
  array<std::int64_t> out = array_on(gpu(), 12, 0);
  const Gate gate = new_gate();
  for (const std::int64_t i : {0, 1}) {
    begin_on(gpu(), [&] {
      if (i == 0) gate.hold(here());
      reporter.launch({out.view().data() + 6 * i, 6}, 10 + i);
    });
  }
  gate.open();
  fence();
  EXPECT_EQ(read_numbers(out), (Numbers{'a', 2, 3, 4, 1, 10, 'a', 2, 3, 4, 1, 11}));
}

}  // namespace
}  // namespace apse::test
