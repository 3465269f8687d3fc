#include "runtime/topology/cpu_quota.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string>

namespace apse::impl {
namespace {

namespace fs = std::filesystem;

/// No quota is written "max" in version 2, and -1 in version 1.
std::optional<double> quota_in(const ReadFile& read, const fs::path& group) {
  double allowed = 0;
  double period = 0;
  if (!(std::istringstream{read(group / "cpu.max")} >> allowed >> period)) {
    std::istringstream{read(group / "cpu.cfs_quota_us")} >> allowed;
    std::istringstream{read(group / "cpu.cfs_period_us")} >> period;
  }
  return allowed > 0 && period > 0 ? std::optional{allowed / period} : std::nullopt;
}

}  // namespace

std::optional<double> cpu_quota(const fs::path& root) {
  return cpu_quota_from([&](const fs::path& file) {
    std::ostringstream text;
    text << std::ifstream{root / file}.rdbuf();
    return text.str();
  });
}

std::optional<double> cpu_quota_from(const ReadFile& read) {
  std::optional<double> tightest;
  std::istringstream groups{read("proc/self/cgroup")};
  // Each line is "id:controllers:path", with no controllers in version 2.
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) {
      continue;
    }
    // A container may see its own group as the root, so every level is tried.
    for (fs::path group = fs::path{path}.relative_path();; group = group.parent_path()) {
      const std::optional<double> quota =
          quota_in(read, fs::path{"sys/fs/cgroup/" + controllers} / group);
      if (quota) tightest = std::min(*quota, tightest.value_or(*quota));
      if (group.empty()) break;
    }
  }
  return tightest;
}

int threads_for(int permitted_cpus, std::optional<double> quota) {
  return std::max(
      1, static_cast<int>(std::min<double>(permitted_cpus, quota.value_or(permitted_cpus))));
}

}  // namespace apse::impl
