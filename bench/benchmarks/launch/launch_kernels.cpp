// The cost of submitting an empty kernel.
#include <apse/apse.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "benchmarks/launch/batch.hpp"
#include "harness/benchmark.hpp"
#include "harness/measure.hpp"

#if APSE_BENCH_HIP
#include "vendor/runtime.hpp"
#elif APSE_BENCH_VENDOR
#include "vendor/cuda_driver.hpp"
#endif

namespace bench::launch {
namespace {

constexpr int kBatch = 500;

// The kernels count their runs in a global, so that they are checked and yet take no argument.
// One stream runs them at a time.
#if APSE_BENCH_VENDOR
[[maybe_unused]] __device__ std::uint64_t device_runs = 0;
#endif

APSE_KERNEL std::uint64_t& runs() {
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
  return device_runs;
#else
  static std::uint64_t host_runs = 0;
  return host_runs;
#endif
}

std::uint64_t runs_so_far() {
  apse::array<std::uint64_t> count(1);
  apse::on(apse::here().gpu(0), [&] {
    apse::array<std::uint64_t> count_d(1);
    const auto out = count_d.view();
    apse::forall(1, [=] APSE_KERNEL(std::int64_t i) { out[i] = runs(); });
    count = count_d;
  });
  return count[0];
}

Row checked_row(const char* name, const std::function<double()>& batch) {
  return {name, [batch] {
            const std::uint64_t before = runs_so_far();
            const double microseconds = batch();
            expect(runs_so_far() - before == kWarmUp + kBatch, "every kernel ran once");
            return microseconds;
          }};
}

struct CountRun {
  APSE_KERNEL void operator()(std::int64_t /*index*/) const { ++runs(); }
};

void submit_functor() { apse::forall(1, CountRun{}); }

void submit_lambda() {
  apse::forall(1, [] APSE_KERNEL(std::int64_t /*index*/) { ++runs(); });
}

Row apse_row(const char* name, void (*submit)()) {
  return checked_row(name, [submit] {
    return apse::on(apse::here().gpu(0),
                    [submit] { return time_batch(kBatch, submit, apse::fence); });
  });
}

#if APSE_BENCH_VENDOR
__global__ void count_run() { ++runs(); }

std::vector<Row> vendor_rows() {
  const auto stream = std::make_shared<vendor::Stream>(vendor::make_stream(apse::here().gpu(0)));
  const vendor::StreamHandle handle = stream->get();
  const auto wait = [stream] {
    vendor::check_launch();
    vendor::wait(*stream);
  };
  const auto by_runtime = [handle] { count_run<<<1, 1, 0, handle>>>(); };
  std::vector rows{checked_row("<<<>>>", [=] { return time_batch(kBatch, by_runtime, wait); })};
  rows[0].target = at_most(1.02);
#if !APSE_BENCH_HIP  // HIP has no layer beneath its runtime.
  const auto by_driver = [handle, launch_kernel = vendor::Driver{}.launch_kernel,
                          function = vendor::driver_function(reinterpret_cast<void*>(count_run))] {
    vendor::check(launch_kernel(function, 1, 1, 1, 1, 1, 1, 0, handle, nullptr, nullptr));
  };
  rows.push_back(
      checked_row("cuLaunchKernel", [=] { return time_batch(kBatch, by_driver, wait); }));
#endif
  return rows;
}
#endif

std::vector<Row> choose_baselines([[maybe_unused]] const Machine& machine) {
#if APSE_BENCH_VENDOR
  if (machine.has_gpu()) return vendor_rows();
#endif
  return {skipped_gpu_baselines()};
}

void run(const Context& context) {
  apse::run(context.config(1), [&] {
    Result functor{"launch/functor", "us", "submit an empty forall whose body is a named functor",
                   apse_row("Apse", submit_functor), choose_baselines(context.machine)};
    Result lambda{"launch/lambda", "us", "submit an empty forall whose body is a lambda",
                  apse_row("Apse", submit_lambda)};
    std::vector<Row*> rows = functor.rows();
    rows.push_back(&lambda.apse);
    warm_up(rows);
    interleave(rows, context.quick ? 9 : 201);
    lambda.baselines = functor.baselines;
    context.report(functor);
    context.report(lambda);
  });
}

const Registration registration{"launch", run};

}  // namespace
}  // namespace bench::launch
