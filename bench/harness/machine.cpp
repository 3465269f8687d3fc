#include "harness/machine.hpp"

#include <sched.h>

#include <apse/error.hpp>
#include <apse/run.hpp>
#if APSE_BENCH_MPI
#include <apse/interop/mpi.h>
#endif

#include <algorithm>
#include <thread>
#include <vector>

namespace bench {
namespace {

int permitted_cpus() {
  cpu_set_t permitted;
  if (sched_getaffinity(0, sizeof(permitted), &permitted) == 0) return CPU_COUNT(&permitted);
  return static_cast<int>(std::thread::hardware_concurrency());
}

std::int32_t own_communicator() {
  apse_config config = APSE_CONFIG_INIT;
#if APSE_BENCH_MPI
  if (apse::locale_count() > 1) apse_config_set_mpi_comm(&config, MPI_COMM_SELF);
#endif
  return config.mpi_comm;
}

}  // namespace

Machine survey_machine() {
  const apse::runtime running;
  return {gpu_info(apse::here().gpu(0)).name,
          apse_active_backend(),
          permitted_cpus(),
          apse::here().locale(),
          apse::locale_count(),
          own_communicator()};
}

void set_target_if_cpus_suffice(Result& result, Target target, int threads,
                                const Machine& machine) {
  if (threads <= machine.cpus) {
    result.apse.target = target;
  } else {
    result.description += "; no target on " + std::to_string(machine.cpus) + " CPUs";
  }
}

apse_gpu_info gpu_info(apse::place gpu) {
  apse_gpu_info info = APSE_GPU_INFO_INIT;
  apse::check(apse_get_gpu_info(gpu, &info));
  return info;
}

bool card_is_split() {
  const std::vector<apse::place> gpus = apse::here().gpus();
  return apse_active_backend() != APSE_BACKEND_CPU &&
         std::any_of(gpus.begin(), gpus.end(),
                     [](apse::place gpu) { return gpu_info(gpu).parts > 1; });
}

}  // namespace bench
