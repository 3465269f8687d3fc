// How the naive loop scales.
#include <memory>
#include <vector>

#include "benchmarks/loop/rounds.hpp"
#include "benchmarks/scaling/workload.hpp"

namespace bench::scaling {
namespace {

using NaiveLoop = loop::NaiveApse<true>;

int rounds_for_each(const Trial& trial) {
  const std::int64_t on_one_gpu = trial.is_small() ? 64 : trial.mode == Mode::strong ? 1'000 : 250;
  return static_cast<int>(
      std::max<std::int64_t>(1, on_one_gpu * trial.scale() / std::ssize(trial.gpus)));
}

Sample time_rounds(const Trial& trial, const std::function<void(std::size_t, int)>& run_task) {
  const int rounds = rounds_for_each(trial);
  const double thousands = static_cast<double>(rounds * std::ssize(trial.gpus)) / 1e3;
  return time_tasks(trial, thousands, [&](std::size_t task) { run_task(task, rounds); });
}

Run loop_by_apse(const Trial& trial) {
  return [&trial] {
    Sample sample = time_rounds(trial, [&](std::size_t task, int rounds) {
      const apse::place gpu = trial.gpus[task];
      apse::on(gpu.host(), [gpu, rounds] {
        NaiveLoop worker{gpu};
        loop::run_rounds(worker, rounds);
      });
    });
    for (const apse::place gpu : trial.gpus) {
      apse::on(gpu.host(), [gpu] {
        NaiveLoop worker{gpu};
        loop::check_round(worker);
      });
    }
    return sample;
  };
}

#if APSE_BENCH_VENDOR
Run loop_by_vendor(const Trial& trial, const vendor::Parts& parts) {
  std::vector<std::shared_ptr<loop::Worker>> workers(trial.gpus.size());
  // Each is made on a thread near its card, and so is its page-locked memory.
  time_tasks(trial, 0, [&](std::size_t task) {
    workers[task] = loop::make_hand_tuned(trial.gpus[task], parts);
  });
  return [&trial, workers] {
    Sample sample = time_rounds(
        trial, [&](std::size_t task, int rounds) { loop::run_rounds(*workers[task], rounds); });
    for (const std::shared_ptr<loop::Worker>& worker : workers) loop::check_round(*worker);
    return sample;
  };
}
#else
constexpr std::nullptr_t loop_by_vendor = nullptr;
#endif

const Registration loop_registration{
    {.name = "loop",
     .description = "make a host array, copy it into a new device array and free both; the "
                    "baseline allocates nothing",
     .unit = "krounds/s",
     .by_apse = loop_by_apse,
     .by_vendor = loop_by_vendor,
     .target = 0.95,
     .spans_locales = true,
     .samples = 31}};

}  // namespace
}  // namespace bench::scaling
