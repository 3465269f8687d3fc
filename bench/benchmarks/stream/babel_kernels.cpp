// BabelStream's five kernels. As there, each call waits for its kernel.
#include <apse/apse.hpp>

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <set>
#include <string>
#include <vector>

#include "benchmarks/stream/bandwidth.hpp"
#include "harness/benchmark.hpp"

#if APSE_BENCH_VENDOR
#include "vendor/runtime.hpp"
#endif

namespace bench::stream {
namespace {

enum class Step : std::uint8_t { copy, mul, add, triad, dot };

struct StepFacts {
  Step step;
  const char* name;
  int arrays;
};
constexpr std::array kSteps{StepFacts{Step::copy, "copy", 2}, StepFacts{Step::mul, "mul", 2},
                            StepFacts{Step::add, "add", 3}, StepFacts{Step::triad, "triad", 3},
                            StepFacts{Step::dot, "dot", 2}};

// Repeating a step changes nothing, and each feeds the next. So the dot product, which is exact,
// vouches for every element of all five.
constexpr double kScalar = 3;
constexpr double kFirstA = 1;
constexpr double kLastProduct = 15 * 3;

/// One implementation, with its own arrays.
struct Variant {
  std::string name;
  /// Returns the dot product, or 0.
  std::function<double(Step)> run;
};

struct Arrays {
  explicit Arrays(std::int64_t count) : a(count, kFirstA), b(count, -1), c(count, -1) {
    apse::fence();
  }

  apse::array<double> a;
  apse::array<double> b;
  apse::array<double> c;
};

double run_by_forall(Step step, Arrays& arrays) {
  const auto a = arrays.a.view();
  const auto b = arrays.b.view();
  const auto c = arrays.c.view();
  const std::int64_t n = a.size();
  apse::sum<double> dot;
  switch (step) {
    case Step::copy: apse::forall(n, [=] APSE_KERNEL(std::int64_t i) { c[i] = a[i]; }); break;
    case Step::mul:
      apse::forall(n, [=] APSE_KERNEL(std::int64_t i) { b[i] = kScalar * c[i]; });
      break;
    case Step::add: apse::forall(n, [=] APSE_KERNEL(std::int64_t i) { c[i] = a[i] + b[i]; }); break;
    case Step::triad:
      apse::forall(n, [=] APSE_KERNEL(std::int64_t i) { a[i] = b[i] + kScalar * c[i]; });
      break;
    case Step::dot:
      apse::forall(n, apse::with(dot), [=] APSE_KERNEL(std::int64_t i, apse::sum<double> & own) {
        own += a[i] * b[i];
      });
      return dot.value();
  }
  apse::fence();
  return 0;
}

#if APSE_BENCH_VENDOR
template <Step kStep>
__global__ void plain_step(double* __restrict__ a, double* __restrict__ b, double* __restrict__ c) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (kStep == Step::copy) c[i] = a[i];
  if (kStep == Step::mul) b[i] = kScalar * c[i];
  if (kStep == Step::add) c[i] = a[i] + b[i];
  if (kStep == Step::triad) a[i] = b[i] + kScalar * c[i];
}

__global__ void plain_dot(const double* a, const double* b, unsigned count, double* sums) {
  __shared__ double own[1024];
  double sum = 0;
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    sum += a[i] * b[i];
  own[threadIdx.x] = sum;
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) own[threadIdx.x] += own[threadIdx.x + half];
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = own[0];
}

/// The count is a multiple of the block's size. The dot's blocks write straight to the host.
class PlainKernels {
 public:
  PlainKernels(std::int64_t count, unsigned threads) : arrays_{count}, threads_{threads} {}

  double run(Step step) {
    double* const a = arrays_.a.view().data();
    double* const b = arrays_.b.view().data();
    double* const c = arrays_.c.view().data();
    auto* const sums = static_cast<double*>(sums_.get());
    const auto count = static_cast<unsigned>(arrays_.a.size());
    const std::array kernels{plain_step<Step::copy>, plain_step<Step::mul>, plain_step<Step::add>,
                             plain_step<Step::triad>};
    if (step == Step::dot) {
      plain_dot<<<dot_blocks_, threads_, 0, stream_.get()>>>(a, b, count, sums);
    } else {
      const auto kernel = kernels.at(static_cast<std::size_t>(step));
      kernel<<<count / threads_, threads_, 0, stream_.get()>>>(a, b, c);
    }
    vendor::check_launch();
    vendor::wait(stream_);
    return step == Step::dot ? std::accumulate(sums, sums + dot_blocks_, 0.0) : 0;
  }

 private:
  Arrays arrays_;
  unsigned threads_;
  unsigned dot_blocks_ = 4 * static_cast<unsigned>(gpu_info(apse::here()).compute_units);
  vendor::Stream stream_ = vendor::make_stream(apse::here());
  vendor::PinnedMemory sums_ = vendor::allocate_pinned(dot_blocks_ * sizeof(double));
};
#endif

/// Apse's comes first.
std::vector<Variant> variants_for([[maybe_unused]] const Machine& machine, std::int64_t count) {
  std::vector<Variant> variants{{"Apse", [arrays = std::make_shared<Arrays>(count)](Step step) {
                                   return run_by_forall(step, *arrays);
                                 }}};
#if APSE_BENCH_VENDOR
  if (!machine.has_gpu()) return variants;
  for (const unsigned threads : {1024U, 256U}) {
    const auto plain = std::make_shared<PlainKernels>(count, threads);
    variants.push_back({vendor::kName + ", blocks of " + std::to_string(threads),
                        [plain](Step step) { return plain->run(step); }});
  }
#endif
  return variants;
}

void measure_babel(const Context& context, std::int64_t count, double least_ratio) {
  const std::vector<Variant> variants = variants_for(context.machine, count);
  std::vector<Result> results;
  for (const StepFacts& facts : kSteps) {
    const auto row_of = [&](const Variant& variant) {
      return bandwidth_row(variant.name, facts.arrays * count, [&] { variant.run(facts.step); });
    };
    Result result{"stream/" + std::string{facts.name} + "/" + std::to_string(count), "GB/s",
                  "one of BabelStream's kernels on that many doubles, and a wait",
                  row_of(variants[0])};
    for (std::size_t variant = 1; variant < variants.size(); ++variant)
      result.baselines.emplace_back(row_of(variants[variant])).target = at_least(least_ratio);
    if (variants.size() == 1) result.baselines.push_back(skipped_gpu_baselines());
    interleave(result.rows(), context.is_small() ? 3 : 51);
    results.push_back(result);
  }
  for (const Variant& variant : variants)
    expect(variant.run(Step::dot) == kLastProduct * static_cast<double>(count), "the dot is exact");
  for (const Result& result : results) context.report(result);
}

/// In whole blocks of the baselines' threads.
std::set<std::int64_t> counts_for(const Context& context) {
  constexpr std::size_t kBlock = 1024;
  std::vector<std::size_t> usual{sizeof(double) << (context.machine.has_gpu() ? 20U : 16U)};
  if (!context.is_small()) usual.insert(usual.end(), {100'000'000, sizeof(double) << 25U});
  std::set<std::int64_t> counts;
  for (const std::size_t bytes : context.options.sizes_or(usual))
    counts.insert(
        static_cast<std::int64_t>((bytes / sizeof(double) + kBlock - 1) / kBlock * kBlock));
  return counts;
}

void run_babel(const Context& context) {
  apse::run(context.config(1), [&] {
    apse::on(apse::here().gpu(0), [&] {
      for (const std::int64_t count : counts_for(context))
        measure_babel(context, count, count < 1 << 25 ? 0.97 : 0.99);
    });
  });
}

const Registration babel{"stream/babel", run_babel};

}  // namespace
}  // namespace bench::stream
