#include "runtime/topology/card_share.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <iomanip>
#include <map>
#include <mutex>
#include <sstream>
#include <string>

#include "base/failure.hpp"
#include "comm/local_meeting.hpp"

namespace apse::impl {

// A note has the permitted CPUs on its first line, and then a line for each card: its PCI id in
// quotes, and its CPUs.

std::string note_of(const LocalProcess& process) {
  std::ostringstream note;
  const auto write_cpus = [&](const CpuSet& cpus) {
    for (const int cpu : cpus) note << ' ' << std::to_string(cpu);
    note << '\n';
  };
  write_cpus(process.permitted_cpus);
  for (const VisibleCard& card : process.cards) {
    note << std::quoted(card.pci_id);
    write_cpus(card.near_cpus);
  }
  return note.str();
}

LocalProcess process_in(const std::string& text) {
  std::istringstream note{text};
  const auto read_cpus = [&] {
    std::string rest;
    std::getline(note, rest);
    std::istringstream line{rest};
    CpuSet cpus;
    for (int cpu = 0; line >> cpu; cpus.push_back(cpu)) {
      if (cpu <= (cpus.empty() ? -1 : cpus.back())) {
        fail(APSE_ERR_STATE, "a process named CPU {} out of order", cpu);
      }
    }
    return cpus;
  };
  LocalProcess process{read_cpus(), {}};
  for (std::string id; note >> std::quoted(id);) process.cards.push_back({id, read_cpus()});
  if (process.cards.empty()) fail(APSE_ERR_STATE, "a process named no cards");
  return process;
}

namespace {

bool cards_were_picked() {
  constexpr std::array kNames{"CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
                              "ROCR_VISIBLE_DEVICES"};
  // NOLINTNEXTLINE(concurrency-mt-unsafe)
  return std::ranges::any_of(kNames, [](const char* name) { return std::getenv(name) != nullptr; });
}

std::vector<LocalProcess> gather_processes(const comm::LocalJob& job, const LocalProcess& self,
                                           std::chrono::milliseconds patience) {
  std::vector<LocalProcess> processes;
  try {
    for (const std::string& note : comm::meet(job, note_of(self), patience)) {
      processes.push_back(process_in(note));
    }
  } catch (const Failure& failure) {
    processes.clear();
    // Cards that were picked for a process may be its own, and sharing beats leaving one idle.
    const bool keeps_all = cards_were_picked();
    warn(fmt::format(
        "local rank {} of {} could not meet the others ({}), so {}", job.rank, job.size,
        failure.what(),
        keeps_all ? "it keeps the GPUs that it sees" : "GPUs are divided by local rank"));
    // With no CPUs to tell them apart, only their order counts.
    for (int rank = 0; rank < job.size; ++rank) {
      const bool sees_ours = rank == job.rank || !keeps_all;
      processes.push_back({{}, sees_ours ? self.cards : std::vector{VisibleCard{"another's", {}}}});
    }
  }
  return processes;
}

}  // namespace

std::vector<int> agree_on_cards(const comm::LocalJob& job, const LocalProcess& self,
                                std::chrono::milliseconds patience) {
  struct Agreements {
    std::mutex mutex;
    std::map<std::string, std::vector<int>> shares;
  };
  // Never destroyed, as a static object may start Apse while the program exits.
  static auto* const agreed = new Agreements;

  const std::string question =
      fmt::format("{} {} {}{}", job.id, job.rank, job.size, note_of({{}, self.cards}));
  const std::lock_guard lock{agreed->mutex};
  std::vector<int>& share = agreed->shares[question];
  if (share.empty()) {
    share = divide_cards(gather_processes(job, self, patience))[static_cast<std::size_t>(job.rank)];
  }
  return share;
}

}  // namespace apse::impl
