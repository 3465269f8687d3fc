// A round trip: each task fills a host array, copies it to its GPU, runs a kernel on it, copies it
// back and waits.
#include <apse/apse.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "benchmarks/loop/variant.hpp"
#include "harness/benchmark.hpp"

#if APSE_BENCH_VENDOR
#include "benchmarks/loop/stream_worker.hpp"
#endif
#if APSE_BENCH_CUDA
#include "vendor/early_kernels.hpp"
#endif

namespace bench::trip {
namespace {

using loop::kBytes;
using loop::kElements;
using loop::Round;

struct AddIndex {
  std::int64_t* values;

  APSE_KERNEL void operator()(std::int64_t i) const { values[i] += i; }
};

/// Each round has a new value, and looks at other elements.
void expect_result(const std::int64_t* values, const Round& round) {
  for (const std::int64_t i : {round.value * 257 % kElements, kElements - 1})
    expect(values[i] == round.value + i, "the kernel's result came back");
}

class ByApse final : public loop::Worker {
 public:
  explicit ByApse(apse::place gpu) : gpu_{gpu} {}

  void run(Round& round) override {
    apse::array<std::int64_t> a(kElements, round.value);
    apse::on(gpu_, [&] {
      apse::array<std::int64_t> a_d = a;
      apse::forall(kElements, AddIndex{a_d.view().data()});
      a = a_d;
    });
    expect_result(a.view().data(), round);
  }

 private:
  apse::place gpu_;
};

#if APSE_BENCH_VENDOR
constexpr unsigned kThreads = 256;
constexpr unsigned kBlocks = (kElements - 1) / kThreads + 1;

template <bool kMayStartEarly>
__global__ void add_index(AddIndex body) {
#if APSE_BENCH_CUDA
  if constexpr (kMayStartEarly) vendor::follow_the_kernel_before();
#endif
  if (const unsigned i = blockIdx.x * kThreads + threadIdx.x; i < kElements) body(i);
}

/// It allocates nothing in the loop.
class ByHand : public loop::StreamWorker {
 public:
  using StreamWorker::StreamWorker;

  void run(Round& round) final {
    round.fill(host());
    travel();
    expect_result(host(), round);
  }

 protected:
  [[nodiscard]] std::int64_t* host() const { return static_cast<std::int64_t*>(host_.get()); }
  [[nodiscard]] std::int64_t* device() const { return static_cast<std::int64_t*>(device_.get()); }

  void queue_upload_and_kernel() const {
    vendor::queue_upload(device(), host(), kBytes, stream());
    add_index<false><<<kBlocks, kThreads, 0, stream().get()>>>(AddIndex{device()});
  }

 private:
  virtual void travel() = 0;

  vendor::PinnedMemory host_ = vendor::allocate_pinned(kBytes);
  vendor::DeviceMemory device_ = vendor::allocate_device(kBytes);
};

class ByDriver final : public ByHand {
 public:
  using ByHand::ByHand;

 private:
  void travel() override {
    queue_upload_and_kernel();
    vendor::download(host(), device(), kBytes, stream());
  }
};

class ByGraph final : public ByHand {
 public:
  using ByHand::ByHand;

 private:
  void travel() override {
    vendor::launch(graph_, stream());
    vendor::wait(stream());
  }

  vendor::Graph graph_ = vendor::capture(stream(), [this] {
    queue_upload_and_kernel();
    vendor::queue_copy(host(), device(), kBytes, stream());
  });
};
#endif

#if APSE_BENCH_CUDA
template <bool kUploadsByKernel>
class ByKernels final : public ByHand {
 public:
  using ByHand::ByHand;

 private:
  void travel() override {
    if constexpr (kUploadsByKernel) {
      copier_.queue(device(), host(), kBytes, stream());
      vendor::launch(stream(), start_, kBlocks, kThreads, add_index<true>, AddIndex{device()});
    } else {
      queue_upload_and_kernel();
    }
    copier_.copy_and_poll(host(), device(), kBytes, stream());
  }

  vendor::KernelCopier copier_;
  vendor::Start start_ = vendor::earliest_start(add_index<true>);
};

/// For the benchmark `loop`, whose other files need no GPU compiler.
class UploadByKernel final : public loop::StreamWorker {
 public:
  using StreamWorker::StreamWorker;

  void run(Round& round) override {
    round.fill(host_.get());
    copier_.copy_and_poll(device_.get(), host_.get(), kBytes, stream());
    read_back_if_asked(device_.get(), round);
  }

 private:
  vendor::PinnedMemory host_ = vendor::allocate_pinned(kBytes);
  vendor::DeviceMemory device_ = vendor::allocate_device(kBytes);
  vendor::KernelCopier copier_;
};
const loop::BaselineWithKernels upload_by_kernel{"CUDA, a kernel that copies",
                                                 loop::make<UploadByKernel>};
#endif

std::vector<loop::Variant> baselines_for([[maybe_unused]] int tasks) {
  std::vector<loop::Variant> all;
#if APSE_BENCH_VENDOR
  const double bound = tasks == 1 ? 0.75 : tasks < 8 ? 0.9 : 0.8;
  all.push_back({vendor::kName + ", the driver's copies", loop::make<ByDriver>, at_most(bound)});
  all.push_back({vendor::kName + ", as a graph", loop::make<ByGraph>});
#endif
#if APSE_BENCH_CUDA
  all.push_back({"CUDA, down by a kernel", loop::make<ByKernels<false>>, kNearOwnMethod});
  all.push_back(
      {"CUDA, three kernels that start early", loop::make<ByKernels<true>>, kNearOwnMethod});
#endif
  return all;
}

Row row_of(const Context& context, const loop::Variant& variant) {
  const auto measure = [variant, all_rounds = context.is_small() ? 64 : 1'000] {
    const std::vector<apse::place> gpus = apse::here().gpus();
    const int tasks = static_cast<int>(gpus.size());
    const int rounds = (all_rounds - 1) / tasks + 1;
    const double seconds = time_team(gpus, [&](std::size_t task, TeamClock& clock) {
      const std::unique_ptr<loop::Worker> worker = variant.make_worker(gpus[task]);
      for (int number = 0; number < rounds + rounds / 16 + 1; ++number) {
        if (number == rounds / 16 + 1) clock.start();
        Round round{number};
        worker->run(round);
      }
      clock.stop();
      worker->finish();
    });
    return seconds * kMicrosecondsPerSecond / (rounds * tasks);
  };
  return {variant.name, measure, variant.target};
}

void compare_at(const Context& context, int tasks) {
  Result result{"trip/" + std::to_string(tasks), "us",
                "time a round: 80 kB up, a kernel, down and a wait, with a task for each sublocale",
                row_of(context, {"Apse", loop::make<ByApse>})};
  if (context.machine.has_gpu()) {
    for (const loop::Variant& each : baselines_for(tasks))
      result.baselines.push_back(row_of(context, each));
  }
  if (result.baselines.empty()) result.baselines.push_back(skipped_gpu_baselines());
  apse::run(context.config(tasks), [&] {
    result.parts_of_one_card = card_is_split();
    warm_up(result.rows());
    interleave(result.rows(), context.is_small() ? 3 : 15);
  });
  context.report(result);
}

void run(const Context& context) { loop::for_each_task_count(context, "trip", compare_at); }

const Registration registration{"trip", run};

}  // namespace
}  // namespace bench::trip
