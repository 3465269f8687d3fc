// What the tasks of a process share, from apse_init() to apse_finalize().
#pragma once

#include <apse/init.h>

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/workers.hpp"
#include "gpu/backend.hpp"
#include "gpu/cpu/cpu_backend.hpp"
#include "runtime/algorithm/algorithm_kernels.hpp"
#include "runtime/atomic/atomic_kernel.hpp"
#include "runtime/batch/mover.hpp"
#include "runtime/config/settings.hpp"
#include "runtime/launch/image.hpp"
#include "runtime/launch/kernel.hpp"
#include "runtime/memory/pools.hpp"
#include "runtime/process/backend_choice.hpp"
#include "runtime/process/job.hpp"
#include "runtime/task/stream_pool.hpp"
#include "runtime/task/task_threads.hpp"
#include "runtime/topology/staging_teams.hpp"
#include "runtime/topology/topology.hpp"
#include "runtime/transfer/pack_kernel.hpp"

namespace apse::impl {

class Continuations;
class Listener;
class Mappings;
class Observer;
struct Task;

/// Where tests can change what the runtime starts on.
struct TestBed {
  std::function<void(Settings&)> adjust_settings;
  std::optional<gpu::CpuMachine> cpu_machine;
  std::function<std::unique_ptr<gpu::Backend>(std::unique_ptr<gpu::Backend>)> wrap_backend;
  std::function<void(comm::World&)> offer_services;
  /// Stands in for MPI.
  std::function<std::unique_ptr<comm::Wire>()> connect;
};

/// Thread-safe.
class Runtime {
 public:
  /// Collective.
  Runtime(std::shared_ptr<Job> job, const Settings& settings, const TestBed& bed);
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

  [[nodiscard]] gpu::Backend& backend() const { return *choice_.backend; }
  [[nodiscard]] bool has_fallen_back() const {
    return settings_.backend == APSE_BACKEND_AUTO && backend().kind() == APSE_BACKEND_CPU;
  }
  [[nodiscard]] const std::string& note_on(apse_backend kind) const {
    return choice_.notes.at(kind);
  }
  [[nodiscard]] const Topology& topology() const { return topology_; }
  [[nodiscard]] Workers& workers() { return workers_; }
  [[nodiscard]] const StagingTeams& staging_teams() const { return staging_teams_; }
  [[nodiscard]] const PackKernel& pack_kernel() const { return pack_kernel_; }
  [[nodiscard]] const AlgorithmKernels& algorithm_kernels() const { return algorithm_kernels_; }
  [[nodiscard]] const Mover& mover() const { return mover_; }
  [[nodiscard]] AtomicKernel& atomic_kernel() { return atomic_kernel_; }
  [[nodiscard]] StreamPool& streams() { return streams_; }
  [[nodiscard]] const Pools& pools() const { return pools_; }
  [[nodiscard]] Images& images() { return images_; }
  [[nodiscard]] TaskThreads& threads() { return threads_; }
  [[nodiscard]] Continuations& continuations() { return *continuations_; }
  [[nodiscard]] int gpu_count() const { return gpu_count_; }
  [[nodiscard]] const GpuSite& site(int gpu) const { return sites_[static_cast<std::size_t>(gpu)]; }
  [[nodiscard]] apse_config config() const;

  [[nodiscard]] Job& job() const { return *job_; }
  [[nodiscard]] int locale() const { return locale_; }
  [[nodiscard]] int locale_count() const { return job_->locale_count(); }
  /// Null if there is one locale.
  [[nodiscard]] comm::World* world() const { return job_->world(); }
  /// Only if there are several.
  [[nodiscard]] Mappings& mappings() const { return *mappings_; }
  /// These throw APSE_ERR_INVALID if there is no such locale, or no such place on another.
  [[nodiscard]] int gpu_count(int locale) const;
  [[nodiscard]] bool is_remote(apse_place place) const {
    if (place.locale == locale_) return false;
    expect_to_exist(place);
    return true;
  }
  /// Likewise, on any locale.
  void expect_to_exist(apse_place place) const;

  /// What this locale's copies in the background do, by message, with the memory of another.
  [[nodiscard]] Uses& uses_at(int locale) { return far_uses_[static_cast<std::size_t>(locale)]; }

  /// These throw APSE_ERR_INVALID if there is no such place, and APSE_ERR_UNSUPPORTED if it is on
  /// another locale.
  [[nodiscard]] int sublocale_of(apse_place place) const {
    if (place.locale != locale_ || place.sublocale < APSE_HOST || place.sublocale >= gpu_count_) {
      fail_on(place);
    }
    return place.sublocale;
  }
  [[nodiscard]] int gpu_of(apse_place place) const;

  /// For a new task. Null if nothing watches this run.
  Listener* new_listener();
  Task& take_task();
  /// The task has finished.
  void give_back(Task& task);
  /// In use or not.
  std::vector<Task*> all_tasks();

  /// Waits for all queued work, and under APSE_CHECK reports leaks. Throws the first fault.
  void wind_down();

 private:
  [[noreturn]] void fail_on(apse_place place) const;

  // Each member may depend on those above it.
  const std::shared_ptr<Job> job_;
  const int locale_ = job_->locale();
  const Settings settings_;
  const Topology topology_;
  Workers workers_;
  const BackendChoice choice_;
  const std::vector<GpuSite> sites_;
  const int gpu_count_;
  const StagingTeams staging_teams_;
  const PackKernel pack_kernel_;
  const AlgorithmKernels algorithm_kernels_;
  AtomicKernel atomic_kernel_{backend(), gpu_count_};
  const Mover mover_{backend(), gpu_count_};
  StreamPool streams_;
  const std::unique_ptr<Mappings> mappings_;
  Pools pools_;
  std::vector<Uses> far_uses_{static_cast<std::size_t>(job_->locale_count())};
  apse_kernel::Loader kernels_;
  Images images_;
  std::unique_ptr<Observer> observer_;
  std::mutex tasks_mutex_;
  std::vector<std::unique_ptr<Task>> tasks_;
  std::vector<Task*> idle_tasks_;
  TaskThreads threads_{topology_.thread_start()};
  const std::unique_ptr<Continuations> continuations_;
};

}  // namespace apse::impl
