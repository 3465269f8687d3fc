#include "runtime/topology/cpu_set.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <iterator>

namespace apse::impl {
namespace {

/// One cpu_set_t is too small for the largest machines. No Linux kernel has more than this.
constexpr std::size_t kMostCpus = 8192;
using Mask = std::array<cpu_set_t, kMostCpus / CPU_SETSIZE>;

CpuSet cpus_of(pid_t thread) {
  Mask mask{};
  CpuSet cpus;
  if (sched_getaffinity(thread, sizeof(mask), mask.data()) != 0) return cpus;
  for (std::size_t cpu = 0; cpu < kMostCpus; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof(mask), mask.data())) cpus.push_back(static_cast<int>(cpu));
  }
  return cpus;
}

}  // namespace

CpuSet common_cpus(const CpuSet& a, const CpuSet& b) {
  CpuSet common;
  std::ranges::set_intersection(a, b, std::back_inserter(common));
  return common;
}

std::string cpus_text(const CpuSet& cpus) {
  std::string text;
  for (auto first = cpus.begin(); first != cpus.end();) {
    auto last = first;
    while (last + 1 != cpus.end() && last[1] == *last + 1) ++last;
    text += fmt::format("{}{}", text.empty() ? "" : ",", *first);
    if (last != first) text += fmt::format("-{}", *last);
    first = last + 1;
  }
  return text;
}

CpuSet cpus_of_process() { return cpus_of(getpid()); }
CpuSet cpus_of_this_thread() { return cpus_of(0); }

void bind_this_thread(const CpuSet& cpus) noexcept {
  Mask mask{};
  for (const int cpu : cpus) CPU_SET_S(static_cast<std::size_t>(cpu), sizeof(mask), mask.data());
  sched_setaffinity(0, sizeof(mask), mask.data());
}

}  // namespace apse::impl
