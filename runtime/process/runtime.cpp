#include "runtime/process/runtime.hpp"

#include <utility>

#include "base/failure.hpp"
#include "runtime/process/task.hpp"

namespace apse::impl {
namespace {

BackendChoice start_backend(const Settings& settings, const TestBed& bed, Workers& workers) {
  BackendChoice choice = choose_backend(settings.backend, [&] {
    const gpu::CpuMachine plain =
        gpu::plain_cpu_machine(settings.sublocales.value_or(1), workers.threads());
    return gpu::start_cpu(bed.cpu_machine.value_or(plain), workers);
  });
  if (bed.wrap_backend) choice.backend = bed.wrap_backend(std::move(choice.backend));
  return choice;
}

std::vector<GpuSite> open_gpus(gpu::Backend& backend, const Topology& topology,
                               const Settings& settings) {
  std::vector<GpuSite> sites = topology.place_gpus(backend, settings);
  std::vector<int> cards;
  cards.reserve(sites.size());
  for (const GpuSite& site : sites) cards.push_back(site.card_index);
  const std::vector<int> granted = backend.open(cards);
  for (std::size_t gpu = 0; gpu < sites.size(); ++gpu) sites[gpu].compute_units = granted[gpu];
  return sites;
}

}  // namespace

Runtime::Runtime(const Settings& settings, const TestBed& bed)
    : settings_{settings},
      workers_{settings.host_threads.value_or(topology_.default_threads()),
               topology_.thread_start()},
      choice_{start_backend(settings, bed, workers_)},
      sites_{open_gpus(backend(), topology_, settings)},
      gpu_count_{static_cast<int>(sites_.size())},
      staging_teams_{sites_, workers_, topology_.permitted_cpus()},
      pack_kernel_{backend(), gpu_count_},
      algorithm_kernels_{backend(), sites_, workers_},
      streams_{backend(), gpu_count_, topology_.thread_start()},
      pools_{backend(), sites_, settings},
      kernels_{backend(), gpu_count_},
      images_{backend(), pools_.foreign(), gpu_count_} {}

Runtime::~Runtime() = default;

apse_config Runtime::config() const {
  return {.size = sizeof(apse_config),
          .backend = backend().kind(),
          .sublocales = gpu_count_,
          .device_limit = settings_.device_limit.value_or(0),
          .pinned_limit = settings_.pinned_limit.value_or(0),
          .transport = settings_.transport,
          .check = settings_.check ? APSE_ON : APSE_OFF,
          .host_threads = workers_.threads(),
          .bind = settings_.bind ? APSE_ON : APSE_OFF};
}

int Runtime::gpu_of(apse_place place) const {
  if (sublocale_of(place) == APSE_HOST) fail(APSE_ERR_INVALID, "the place is a host, not a GPU");
  return place.sublocale;
}

void Runtime::fail_on(apse_place place) const {
  if (place.locale != 0) {
    fail(APSE_ERR_INVALID, "there is no locale {}: the job has 1", place.locale);
  }
  fail(APSE_ERR_INVALID, "there is no sublocale {}: locale {} has the host (-1) and GPUs 0 to {}",
       place.sublocale, place.locale, gpu_count_ - 1);
}

Task& Runtime::take_task() {
  const std::lock_guard lock{tasks_mutex_};
  if (idle_tasks_.empty()) return *tasks_.emplace_back(std::make_unique<Task>(*this));
  Task& task = *idle_tasks_.back();
  idle_tasks_.pop_back();
  return task;
}

void Runtime::give_back(Task& task) {
  const std::lock_guard lock{tasks_mutex_};
  idle_tasks_.push_back(&task);
}

void Runtime::wind_down() {
  streams_.drain();
  if (settings_.check) {
    for (const std::string& leak : pools_.leaks()) warn(leak);
  }
  for (const auto& task : tasks_) task->report_late_errors();
}

}  // namespace apse::impl
