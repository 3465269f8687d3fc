// The modules of the runtime, from apse_init() to apse_finalize(). Only the C ABI sees them all.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "gpu/cpu/cpu_backend.hpp"
#include "runtime/atomic/atomics.hpp"
#include "runtime/collective/collectives.hpp"
#include "runtime/dist/distributed_arrays.hpp"
#include "runtime/future/continuations.hpp"
#include "runtime/launch/image.hpp"
#include "runtime/process/backend_choice.hpp"
#include "runtime/process/hardware_queues.hpp"
#include "runtime/remote/node_flags.hpp"
#include "runtime/remote/remote_pools.hpp"
#include "runtime/remote/transfers.hpp"
#include "runtime/stream/event_table.hpp"
#include "runtime/task/current_task.hpp"
#include "runtime/trace/counters.hpp"

namespace apse::impl {

class Observer;

/// Where tests can change what the runtime starts on.
struct TestBed {
  std::function<void(Settings&)> adjust_settings;
  std::optional<gpu::CpuMachine> cpu_machine;
  std::function<std::unique_ptr<gpu::Backend>(std::unique_ptr<gpu::Backend>)> wrap_backend;
  std::function<void(comm::World&)> offer_services;
  /// Stands in for MPI.
  std::function<std::unique_ptr<comm::Transport>()> connect;
};

/// Each module is given those above it that it needs. They are all thread-safe.
struct Runtime {
  /// Collective.
  Runtime(std::shared_ptr<Job> joined, Settings given, const TestBed& bed);
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

  [[nodiscard]] apse_config config() const;
  /// Waits for all queued work, and under APSE_CHECK reports leaks. Throws the first fault.
  void wind_down();

  const std::shared_ptr<Job> shared_job;  ///< A failed start still needs it, to tell the others.
  Job& job = *shared_job;
  const Settings settings;
  const Topology topology;
  ThreadPool threads{APSE_MAX_TASKS, topology.thread_start()};
  Workers workers{settings.host_threads.value_or(topology.default_threads()),
                  topology.thread_start()};
  const BackendChoice choice;
  gpu::Backend& backend = *choice.backend;
  const std::vector<GpuSite> sites;
  const int gpu_count = static_cast<int>(sites.size());
  const StagingTeams staging_teams{sites, workers, topology.permitted_cpus()};
  const BoxCommands box_commands{backend, gpu_count};
  const AlgorithmKernels algorithm_kernels{backend, sites, workers};
  StreamPool streams{backend, sites, topology.thread_start(), threads, settings.flush_period};
  NodeFlags flags{job, backend, gpu_count, settings.transport != APSE_TRANSPORT_MPI};
  Mappings mappings{job, backend, sites, streams, settings};
  const Pools pools{backend, sites, settings, mappings.exporter()};
  HaltRecords halt_records{pools.staging_near(0)};
  EventTable events{streams, job.locale(), current_epoch()};
  const apse_kernel::Loader kernels{backend, gpu_count, settings.check};
  Images images{backend, pools.foreign(), gpu_count};
  const Inquiries inquiries{job, sites, pools};
  MessageTransfers messages{job, tasks, topology.thread_start()};
  RemotePools remote_pools{job, mappings, messages};
  Loans loans{remote_pools};
  Transfers transfers{mappings, messages, loans};
  Atomics atomics{job, backend, sites, streams, mappings, inquiries};
  Collectives collectives{job,
                          backend,
                          sites,
                          streams,
                          flags,
                          mappings,
                          backend.kind() == APSE_BACKEND_CUDA && !is_under_mps()};
  DistributedArrays distributed_arrays{job,   backend,   sites, mappings, inquiries,
                                       loans, transfers, tasks, streams,  flags};
  TaskPool tasks{{job, backend, gpu_count, workers, staging_teams, box_commands, algorithm_kernels,
                  streams, pools, halt_records},
                 threads,
                 topology};
  const Counters counters{job, tasks, streams, pools};
  std::unique_ptr<Observer> observer;  ///< Null if nothing watches this run.
  Continuations continuations{tasks, std::max(2, workers.threads())};
};

}  // namespace apse::impl
