#include "compile.hpp"

#include <fmt/core.h>
#include <nvrtc.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <system_error>
#include <vector>

namespace expression {
namespace {

void check_nvrtc(nvrtcResult result) {
  if (result == NVRTC_SUCCESS) return;
  throw std::runtime_error{fmt::format("NVRTC: {}", nvrtcGetErrorString(result))};
}

/// NVRTC hands out everything by one call for its size and one for its bytes.
std::string fetch(nvrtcProgram program, nvrtcResult (*get_size)(nvrtcProgram, std::size_t*),
                  nvrtcResult (*get)(nvrtcProgram, char*)) {
  std::size_t size = 0;
  check_nvrtc(get_size(program, &size));
  std::string bytes(size, '\0');
  check_nvrtc(get(program, bytes.data()));
  return bytes;
}

std::string without_terminator(std::string text) {
  if (text.ends_with('\0')) text.pop_back();
  return text;
}

class TemporaryFolder {
 public:
  TemporaryFolder() : path_{std::filesystem::temp_directory_path() / "expression-XXXXXX"} {
    if (mkdtemp(path_.data()) == nullptr) {
      throw std::system_error{errno, std::generic_category(), "cannot make " + path_};
    }
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] std::string file(const char* name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

void run_command(std::vector<std::string> words) {
  std::vector<char*> argv(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
  pid_t child = 0;
  if (const int error = posix_spawnp(&child, argv[0], nullptr, nullptr, argv.data(), environ)) {
    throw std::system_error{error, std::generic_category(), "cannot run " + words[0]};
  }
  int status = 0;
  if (waitpid(child, &status, 0) < 0 || status != 0) throw std::runtime_error{words[0] + " failed"};
}

}  // namespace

std::string compile_cuda(const std::string& source, int architecture, CudaOutput output) {
  nvrtcProgram program = nullptr;
  check_nvrtc(nvrtcCreateProgram(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr));
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner{&program,
                                                                            nvrtcDestroyProgram};
  const std::string target = fmt::format("--gpu-architecture=sm_{}", architecture);
  const std::array options{target.c_str(), "--fmad=false", "--std=c++17"};
  if (nvrtcCompileProgram(program, options.size(), options.data()) != NVRTC_SUCCESS) {
    throw std::runtime_error{"NVRTC: " +
                             fetch(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog)};
  }
  if (output == CudaOutput::cubin) return fetch(program, nvrtcGetCUBINSize, nvrtcGetCUBIN);
  return without_terminator(fetch(program, nvrtcGetPTXSize, nvrtcGetPTX));
}

std::string compile_c(const std::string& source) {
  const TemporaryFolder folder;
  const std::string input = folder.file("kernel.c");
  const std::string output = folder.file("kernel.so");
  if (!(std::ofstream{input} << source << std::flush)) {
    throw std::runtime_error{"cannot write " + input};
  }
  run_command({"cc", "-O3", "-ffp-contract=off", "-shared", "-fPIC", input, "-o", output, "-lm"});
  std::ifstream image{output, std::ios::binary};
  return {std::istreambuf_iterator<char>{image}, {}};
}

}  // namespace expression
