// Triad on the CPU back end, as the host's compiler builds it.
#include <apse/apse.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "benchmarks/stream/bandwidth.hpp"
#include "harness/benchmark.hpp"

namespace bench::stream {
namespace {

/// A loop of fewer elements times the hand-over to a stream's thread, of which OpenMP has none.
[[maybe_unused]] constexpr std::int64_t kLongLoop = 1 << 18;

void triad_by_forall(apse::view<double> a, apse::view<const double> b, apse::view<const double> c) {
  apse::forall(a.size(), [=] APSE_KERNEL(std::int64_t i) { a[i] = b[i] + 3 * c[i]; });
  apse::fence();
}

#ifdef _OPENMP
/// Each thread is the first to touch its own part.
class OpenMpTriad {
 public:
  OpenMpTriad(std::int64_t count, int threads) : count_{count}, threads_{threads} {
    double* const all = memory_.get();
#pragma omp parallel for num_threads(threads)
    for (std::int64_t i = 0; i < count; ++i) {
      all[i] = 0;
      all[count + i] = 1;
      all[2 * count + i] = 2;
    }
  }

  void run() {
    const std::int64_t count = count_;
    double* const a = memory_.get();
    const double* const b = a + count;
    const double* const c = b + count;
#pragma omp parallel for num_threads(threads_)
    for (std::int64_t i = 0; i < count; ++i) a[i] = b[i] + 3 * c[i];
  }

  [[nodiscard]] bool is_right() const {
    return std::count(memory_.get(), memory_.get() + count_, 7) == count_;
  }

 private:
  std::int64_t count_;
  int threads_;
  // NOLINTNEXTLINE(*-c-arrays): a vector would touch it all from one thread
  std::unique_ptr<double[]> memory_{new double[3 * static_cast<std::size_t>(count_)]};
};
#endif

/// Both teams spin for a while after their last loop, which would take the cores from the other.
Row row_on_idle_cores(const Context& context, std::string name, std::int64_t count,
                      std::function<void()> run) {
  const std::int64_t calls =
      context.quick ? 10 : std::clamp<std::int64_t>((1 << 25) / count, 10, 500);
  Row row = bandwidth_row(std::move(name), 3 * count, std::move(run), calls);
  row.measure = [measure = std::move(row.measure)] {
    std::this_thread::sleep_for(std::chrono::milliseconds{25});
    return measure();
  };
  return row;
}

void measure_host_triad(const Context& context, std::int64_t count) {
  apse::array<double> a(count, 0);
  const apse::array<double> b(count, 1);
  const apse::array<double> c(count, 2);
  const auto triad = [&] { triad_by_forall(a.view(), b.view(), c.view()); };
  Result result{"stream/host-triad/" + std::to_string(count), "GB/s",
                "Triad on that many doubles on the CPU back end, and a wait",
                row_on_idle_cores(context, "Apse", count, triad)};
#ifdef _OPENMP
  OpenMpTriad plain{count, gpu_info(apse::here()).compute_units};
  result.baselines.push_back(row_on_idle_cores(context, "OpenMP", count, [&] { plain.run(); }));
  if (count >= kLongLoop) result.baselines[0].target = at_least(0.95);
#else
  result.baselines.push_back(skipped_row("OpenMP", "this build has no OpenMP"));
#endif
  interleave(result.rows(), context.quick ? 3 : 9);
#ifdef _OPENMP
  expect(plain.is_right(), "OpenMP's Triad is right");
#endif
  apse::on(apse::here().host(), [&] {
    const apse::array<double> found = a;  // NOLINT(performance-*): the copy is the point
    expect(std::count(found.begin(), found.end(), 7) == count, "Triad is right");
  });
  context.report(result);
}

void run_host_triad(const Context& context) {
  apse_config config = context.config(1);
  config.backend = APSE_BACKEND_CPU;
  std::vector<std::size_t> usual{sizeof(double) << 18U};
  if (!context.quick)
    usual = {sizeof(double) * 20'011, sizeof(double) * 1'000'003, sizeof(double) << 25U};
  apse::run(config, [&] {
    apse::on(apse::here().gpu(0), [&] {
      for (const std::size_t bytes : context.options.sizes_or(usual))
        measure_host_triad(context, static_cast<std::int64_t>(bytes / sizeof(double)));
    });
  });
}

const Registration host_triad{"stream/host-triad", run_host_triad};

}  // namespace
}  // namespace bench::stream
