// Programs from GCC and MLIR, on Apse and on their own runtimes. A process keeps the runtime that
// it starts with, so each sample is a new process, of a program in bench/offload.
#include <dlfcn.h>
#include <fmt/core.h>

#include <cstdio>
#include <filesystem>
#include <sstream>
#include <stdexcept>

#include "harness/benchmark.hpp"
#include "harness/measure.hpp"

namespace bench::compilers {
namespace {

namespace fs = std::filesystem;

struct Job {
  const char* work;
  const char* description;
  std::optional<Target> target{};
  const char* unit = "us";
  std::size_t bytes = 0;
};

/// A runtime, and the variables that choose it, as words of the shell.
struct Runtime {
  std::string name;
  std::string environment;
};

/// Apse has put the first into this process's environment, and another runtime must not inherit it.
constexpr const char* kOwnDefaults = "env -u CUDA_DEVICE_MAX_CONNECTIONS -u APSE_SUBLOCALES";

std::string quoted(const fs::path& path) {
  std::string word = "'";
  for (const char each : path.string()) word += each == '\'' ? "'\\''" : std::string{each};
  return word + '\'';
}

fs::path offload_folder() { return fs::read_symlink("/proc/self/exe").parent_path() / "offload"; }

/// The figures of a run, which must have been on Apse or not as `is_apse` says.
std::vector<double> figures_of(const std::string& command, std::size_t count, bool is_apse) {
  // NOLINTNEXTLINE(cert-env33-c): the paths in it are quoted
  std::FILE* const pipe = popen(command.c_str(), "r");
  if (pipe == nullptr) throw std::runtime_error{"cannot start " + command};
  std::stringstream output;
  for (int each = 0; (each = std::fgetc(pipe)) != EOF;) output.put(static_cast<char>(each));
  if (pclose(pipe) != 0) throw std::runtime_error{"this failed: " + command};
  std::vector<double> figures(count);
  for (double& figure : figures) output >> figure;
  std::string runtime;
  output >> runtime;
  expect(runtime == (is_apse ? "apse" : "other"), "the program ran on the runtime of this row");
  return figures;
}

void compare_runtimes(const Context& context, const std::string& name, const Runtime& apse,
                      const Runtime& own, const std::vector<Job>& jobs) {
  const fs::path program = offload_folder() / name;
  const char* const obstacle =
      context.machine.backend != APSE_BACKEND_CUDA ? "it needs the CUDA back end"
      : !exists(program) ? "it runs only from a build folder, where CMake has found that compiler"
                         : nullptr;
  if (obstacle != nullptr) {
    return context.report({"compilers/" + name, "us", "a program of another compiler",
                           skipped_row("Apse", obstacle)});
  }

  std::vector<Result> results;
  std::string arguments = context.quick ? "0.02" : "0.1";
  for (const Job& job : jobs) {
    results.push_back({fmt::format("compilers/{}/{}/{}", name, job.work, size_name(job.bytes)),
                       job.unit,
                       job.description,
                       {"Apse"},
                       {{.name = own.name, .target = job.target}}});
    arguments += fmt::format(" {}/{}", job.work, job.bytes);
  }
  const auto process = [&](const Runtime& runtime) {
    return Row{runtime.name, [&] {
                 const bool is_apse = &runtime == &apse;
                 const std::vector<double> figures =
                     figures_of(fmt::format("{} {} {} {}", kOwnDefaults, runtime.environment,
                                            quoted(program), arguments),
                                jobs.size(), is_apse);
                 for (std::size_t i = 0; i < jobs.size(); ++i)
                   results[i].rows()[is_apse ? 0 : 1]->samples.push_back(figures[i]);
                 return 0.0;
               }};
  };
  Row on_apse = process(apse);
  Row on_its_own = process(own);
  interleave({&on_apse, &on_its_own}, context.quick ? 1 : 5);
  for (const Result& result : results) context.report(result);
}

void compare_plugins(const Context& context, const std::string& name,
                     const std::vector<Job>& jobs) {
  Dl_info library{};
  dladdr(apse_version(), &library);
  const fs::path plugins = fs::path{library.dli_fname}.parent_path() / "apse/gomp";
  compare_runtimes(
      context, name,
      {"Apse", "LD_LIBRARY_PATH=" + quoted(plugins) + "\"${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}\""},
      {"GCC's own plugin", ""}, jobs);
}

/// Each at 10,000 elements, and at a prime number of them.
std::vector<Job> trips(std::initializer_list<Job> kinds) {
  std::vector<Job> jobs;
  for (Job job : kinds) {
    for (const std::size_t bytes : {80'000U, 100'024U}) {
      job.bytes = bytes;
      jobs.push_back(job);
    }
  }
  return jobs;
}

void run_openmp(const Context& context) {
  std::vector<Job> jobs =
      trips({{"trip", "an OpenMP region that maps its array both ways", at_most(1 / 5.0)},
             {"trip-4-threads", "such regions, from 4 host threads at once", at_most(1 / 5.0)},
             {"trip-32-teams", "such a region with num_teams(32)", at_most(1 / 2.0)}});
  const std::size_t mebibytes = context.quick ? 64 : 1024;
  for (const std::size_t bytes : {mebibytes << 20, mebibytes * 1'000'000 + 16}) {
    jobs.push_back(
        {"map", "mapping ordinary memory to new memory of the device", at_least(4), "GB/s", bytes});
    jobs.push_back({"triad", "Triad on mapped data", at_least(1.2), "GB/s", bytes});
  }
  compare_plugins(context, "openmp", jobs);
}

void run_openacc(const Context& context) {
  compare_plugins(
      context, "openacc",
      trips({{"trip", "an OpenACC region that copies its array both ways", at_most(1 / 3.0)}}));
}

void run_mlir(const Context& context) {
  const Runtime replay{"replay of MLIR's driver calls",
                       "LD_PRELOAD=" + quoted(offload_folder() / "libmlir_replay.so")};
  compare_runtimes(
      context, "mlir", {"Apse", ""}, replay,
      trips({{"trip", "allocate, upload, launch, download and free, from MLIR", at_most(1 / 2.0)},
             {"trip-beside-a-block",
              "the same, while another block keeps the driver's slab alive"}}));
}

const Registration openmp{"compilers/openmp", run_openmp};
const Registration openacc{"compilers/openacc", run_openacc};
const Registration mlir{"compilers/mlir", run_mlir};

}  // namespace
}  // namespace bench::compilers
