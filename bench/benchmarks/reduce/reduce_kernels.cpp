// Summing doubles on a GPU, with the result on the host.
#include <apse/apse.hpp>

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "harness/benchmark.hpp"
#include "harness/measure.hpp"

#if APSE_BENCH_VENDOR
#include "vendor/library_sum.hpp"
#endif

namespace bench::reduce {
namespace {

using Values = apse::view<const double>;

/// What the library's call takes.
constexpr std::int64_t kMostValues = std::numeric_limits<int>::max();
/// The values start again from 0 this often, which keeps every partial sum exact.
constexpr std::int64_t kPeriod = 1 << 22;

constexpr std::int64_t sum_below(std::int64_t end) { return end * (end - 1) / 2; }

void count_up(apse::view<double> values) {
  apse::forall(values.size(),
               [=] APSE_KERNEL(std::int64_t i) { values[i] = static_cast<double>(i % kPeriod); });
}

double sum_by_forall(Values values) {
  apse::sum<double> total;
  apse::forall(values.size(), apse::with(total),
               [=] APSE_KERNEL(std::int64_t i, apse::sum<double> & own) { own += values[i]; });
  return total.value();
}

Row summing_row(const std::string& name, std::int64_t count, const std::function<double()>& sum) {
  return {name, [=] {
            constexpr int kCalls = 10;
            const std::int64_t expected =
                count / kPeriod * sum_below(kPeriod) + sum_below(count % kPeriod);
            bool is_right = sum() == static_cast<double>(expected);
            const auto start = Clock::now();
            for (int call = 0; call < kCalls; ++call)
              is_right &= sum() == static_cast<double>(expected);
            const double seconds = seconds_since(start);
            expect(is_right, "every sum is right");
            return seconds / kCalls * kMicrosecondsPerSecond;
          }};
}

std::vector<Row> library_rows([[maybe_unused]] const Machine& machine,
                              [[maybe_unused]] Values values) {
#if APSE_BENCH_VENDOR
  if (machine.has_gpu()) {
    const auto sum = std::make_shared<vendor::LibrarySum<double>>(values);
    const std::string name = vendor::kLibraryName;
    Row copying = summing_row(name, values.size(), [sum] { return sum->by_download(); });
    copying.target = at_most(values.size() <= 1 << 20 ? 0.6 : 1.02);
    Row polling = summing_row(name + " into page-locked memory, polled", values.size(),
                              [sum] { return sum->by_polling(); });
    polling.target = kNearOwnMethod;
    return {copying, polling};
  }
#endif
  return {skipped_gpu_baselines()};
}

void measure(const Context& context, std::int64_t count) {
  const std::string name = "reduce/" + std::to_string(count);
  const char* const description = "sum that many doubles by forall, and return with the result";
  if (count > kMostValues) {
    return context.report({name, "us", description, skipped_row("Apse", "it takes under 16 GiB")});
  }
  apse::array<double> numbers(count, apse::uninitialized);
  count_up(numbers.view());
  apse::fence();
  const Values values = numbers.view();
  Result result{name, "us", description,
                summing_row("Apse", count, [=] { return sum_by_forall(values); }),
                library_rows(context.machine, values)};
  warm_up(result.rows());
  interleave(result.rows(), context.is_small() ? 3 : 51);
  context.report(result);
}

void run(const Context& context) {
  std::vector<std::size_t> usual{1000 * sizeof(double), sizeof(double) << 20U};
  if (!context.is_small())
    usual.insert(usual.end(), {100'000'003 * sizeof(double), sizeof(double) << 27U});
  apse::run(context.config(1), [&] {
    apse::on(apse::here().gpu(0), [&] {
      for (const std::size_t bytes : context.options.sizes_or(usual))
        measure(context, static_cast<std::int64_t>(bytes / sizeof(double)));
    });
  });
}

const Registration registration{"reduce", run};

}  // namespace
}  // namespace bench::reduce
