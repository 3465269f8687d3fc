// How much CPU time control groups leave this process.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

namespace apse::impl {

/// In CPUs: the tightest quota of this process's control group and its ancestors, version 1 or 2.
/// `root` stands for "/".
std::optional<double> cpu_quota(const std::filesystem::path& root = "/");

/// Takes a path below "/". A file that cannot be read is empty.
using ReadFile = std::function<std::string(const std::filesystem::path&)>;
std::optional<double> cpu_quota_from(const ReadFile& read);

/// How many threads can be busy at once without being throttled. At least 1.
int threads_for(int permitted_cpus, std::optional<double> quota);

}  // namespace apse::impl
