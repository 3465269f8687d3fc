#include "runtime/process/runtime.hpp"

#include <algorithm>
#include <utility>

#include "base/failure.hpp"
#include "base/scope_exit.hpp"
#include "runtime/diag/observer.hpp"
#include "runtime/future/continuations.hpp"
#include "runtime/process/task.hpp"
#include "runtime/remote/mappings.hpp"
#include "runtime/remote/services.hpp"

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
                               const Settings& settings, Job& job) {
  job.checkpoint();  // Or the others would wait for a locale that has failed, to divide the cards.
  std::vector<GpuSite> sites = topology.place_gpus(backend, settings, job.local_job());
  std::vector<int> cards;
  cards.reserve(sites.size());
  for (const GpuSite& site : sites) cards.push_back(site.card_index);
  const std::vector<int> granted = backend.open(cards);
  for (std::size_t gpu = 0; gpu < sites.size(); ++gpu) sites[gpu].compute_units = granted[gpu];
  return sites;
}

}  // namespace

Runtime::Runtime(std::shared_ptr<Job> job, const Settings& settings, const TestBed& bed)
    : job_{std::move(job)},
      settings_{settings},
      workers_{settings.host_threads.value_or(topology_.default_threads()),
               topology_.thread_start()},
      choice_{start_backend(settings, bed, workers_)},
      sites_{open_gpus(backend(), topology_, settings, *job_)},
      gpu_count_{static_cast<int>(sites_.size())},
      staging_teams_{sites_, workers_, topology_.permitted_cpus()},
      pack_kernel_{backend(), gpu_count_},
      algorithm_kernels_{backend(), sites_, workers_},
      streams_{backend(), gpu_count_, topology_.thread_start()},
      mappings_{world() != nullptr
                    ? std::make_unique<Mappings>(
                          Neighbourhood{*world(), backend(), sites_, streams_}, settings)
                    : nullptr},
      pools_{backend(), sites_, settings, mappings_ ? mappings_->lender() : nullptr},
      kernels_{backend(), gpu_count_, settings.check},
      images_{backend(), pools_.foreign(), gpu_count_},
      continuations_{std::make_unique<Continuations>(*this)} {
  if (world() != nullptr) {
    offer_services(*this, *world());
    if (bed.offer_services) bed.offer_services(*world());
  }
  std::unique_ptr<TraceFile> trace;
  if (locale_ == 0 && !settings.trace.empty()) trace = std::make_unique<TraceFile>(settings.trace);
  job_->introduce(gpu_count_, static_cast<int>(topology_.permitted_cpus().size()));
  observer_ = Observer::start(*this, std::move(trace), settings.summary);
  if (world() == nullptr) return;
  world()->before_closing([this] {
    ignore_failure([this] { streams_.wait_for_background(); });
    job_->end_collectives();
  });
}

Runtime::~Runtime() {
  if (world() != nullptr) world()->before_closing({});
}

apse_config Runtime::config() const {
  return {.size = sizeof(apse_config),
          .backend = backend().kind(),
          .sublocales = gpu_count_,
          .device_limit = settings_.device_limit.value_or(0),
          .pinned_limit = settings_.pinned_limit.value_or(0),
          .transport = settings_.transport,
          .check = settings_.check ? APSE_ON : APSE_OFF,
          .host_threads = workers_.threads(),
          .bind = settings_.bind ? APSE_ON : APSE_OFF,
          .mpi = settings_.mpi,
          .mpi_comm = job_->mpi_comm(),
          .trace = settings_.trace.empty() ? nullptr : settings_.trace.c_str(),
          .summary = settings_.summary ? APSE_ON : APSE_OFF,
          .reserved = 0};
}

int Runtime::gpu_of(apse_place place) const {
  if (sublocale_of(place) == APSE_HOST) fail(APSE_ERR_INVALID, "the place is a host, not a GPU");
  return place.sublocale;
}

int Runtime::gpu_count(int locale) const {
  if (locale < 0 || locale >= locale_count()) {
    fail(APSE_ERR_INVALID, "there is no locale {}: the job has {}", locale, locale_count());
  }
  return job_->gpu_count(locale);
}

void Runtime::expect_to_exist(apse_place place) const {
  const int gpus = gpu_count(place.locale);
  if (place.sublocale >= APSE_HOST && place.sublocale < gpus) return;
  fail(APSE_ERR_INVALID, "there is no sublocale {}: locale {} has the host (-1) and GPUs 0 to {}",
       place.sublocale, place.locale, gpus - 1);
}

void Runtime::fail_on(apse_place place) const {
  expect_to_exist(place);
  fail(APSE_ERR_UNSUPPORTED,
       "the place is on locale {}, but this call works only within the caller's locale, {}",
       place.locale, locale_);
}

Listener* Runtime::new_listener() { return observer_ ? &observer_->new_listener() : nullptr; }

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

std::vector<Task*> Runtime::all_tasks() {
  const std::lock_guard lock{tasks_mutex_};
  std::vector<Task*> all(tasks_.size());
  std::ranges::transform(tasks_, all.begin(), &std::unique_ptr<Task>::get);
  return all;
}

void Runtime::wind_down() {
  const ScopeExit report{[this] {
    if (observer_) ignore_failure([this] { observer_->finish(); });
  }};
  for (Task* const task : all_tasks()) task->timeline.begin_call();  // Counts its foreign work.
  streams_.drain();
  if (settings_.check) {
    for (const std::string& leak : pools_.leaks()) warn(leak);
  }
  for (const auto& task : tasks_) task->report_late_errors();
}

}  // namespace apse::impl
