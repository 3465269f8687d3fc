#include "harness/machine.hpp"

#include <sched.h>
#include <unistd.h>

#include <apse/error.hpp>
#include <apse/on.hpp>
#include <apse/run.hpp>
#if APSE_BENCH_MPI
#include <apse/interop/mpi.h>
#endif

#include <algorithm>
#include <array>
#include <set>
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

int own_cards() {
  if (apse_active_backend() == APSE_BACKEND_CPU) return 1;
  std::set<int> cards;
  for (const apse::place gpu : apse::here().gpus()) cards.insert(gpu_info(gpu).card);
  return static_cast<int>(cards.size());
}

/// Nodes that are built alike give their cards the same PCI ids.
std::string card_in_job(apse::place gpu) {
  return apse::on(gpu.host(), [gpu] {
    std::array<char, 256> node{};
    gethostname(node.data(), node.size() - 1);
    const apse_gpu_info info = gpu_info(gpu);
    return std::string{node.data()} + ' ' +
           (*info.pci_id != '\0' ? info.pci_id : std::to_string(info.card));
  });
}

}  // namespace

Machine survey_machine() {
  const apse::runtime running;
  return {gpu_info(apse::here().gpu(0)).name,
          apse_active_backend(),
          permitted_cpus(),
          apse::here().locale(),
          apse::locale_count(),
          own_communicator(),
          own_cards()};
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

bool share_a_card(const std::vector<apse::place>& gpus) {
  if (apse_active_backend() == APSE_BACKEND_CPU) return false;
  std::set<std::string> cards;
  for (const apse::place gpu : gpus) cards.insert(card_in_job(gpu));
  return cards.size() < gpus.size();
}

}  // namespace bench
