// The changes to GCC's library for the device, on the PTX of real programs.
#include "compilers/gomp/device_library.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>

namespace apse::gomp {
namespace {

using Texts = std::vector<std::string>;

Texts modules_of(const std::filesystem::path& program) {
  std::ifstream file{APSE_PROGRAMS / program, std::ios::binary};
  Texts modules;
  for (std::string text; std::getline(file, text, '\0');) {
    const std::size_t begin = text.find("// BEGIN PREAMBLE");
    if (begin != std::string::npos) modules.push_back(text.substr(begin));
  }
  return modules;
}

Texts changed(const Texts& texts) {
  std::vector<EmbeddedImage::Module> modules;
  for (const std::string& text : texts) modules.push_back({text.data(), text.size()});
  return with_quick_teams(modules);
}

/// Whether the module that defines `function` has `words`.
bool has(const Texts& modules, const std::string& function, const char* words) {
  const auto module = std::ranges::find_if(modules, [&](const std::string& text) {
    return text.find("DEF: " + function + '\n') != std::string::npos;
  });
  return modules.at(static_cast<std::size_t>(module - modules.begin())).find(words) !=
         std::string::npos;
}

// NOLINTNEXTLINE(cert-env33-c, concurrency-mt-unsafe)
bool succeeds(const std::string& command) { return std::system(command.c_str()) == 0; }

TEST(DeviceLibrary, TeamsUseNeitherTheHeapNorFencesForTheWholeMachine) {
  const Texts before = modules_of("openmp_c");
  const Texts after = changed(before);
  for (const auto& [function, slow] :
       {std::pair{"gomp_new_team", ",gomp_malloc,"}, std::pair{"gomp_team_end", "__nvptx_free"},
        std::pair{"GOMP_task", "__nvptx_free"}, std::pair{"gomp_barrier_wait", "membar.sys"}}) {
    EXPECT_TRUE(has(before, function, slow)) << function;
    EXPECT_FALSE(has(after, function, slow)) << function;
  }
}

TEST(DeviceLibrary, TheProgramsOwnCodeIsLeftAlone) {
  const Texts openmp = modules_of("openmp_c");
  ASSERT_NE(openmp.at(0).find("membar.sys"), std::string::npos);
  EXPECT_EQ(changed(openmp).at(0), openmp.at(0));
  const Texts openacc = modules_of("openacc_c");
  ASSERT_FALSE(openacc.empty());
  EXPECT_EQ(changed(openacc), openacc);
}

TEST(DeviceLibrary, TheResultLinks) {
  std::string objects;
  int number = 0;
  for (const std::string& text : changed(modules_of("openmp_c"))) {
    const std::string name = "module" + std::to_string(number++);
    std::ofstream{name + ".ptx"} << text;
    ASSERT_TRUE(succeeds(std::string{"'" APSE_CUDA_TOOLS "/ptxas' -O0 -arch=sm_80 -c -o "}
                             .append(name + ".cubin ")
                             .append(name + ".ptx")));
    objects += ' ' + name + ".cubin";
  }
  EXPECT_TRUE(succeeds("'" APSE_CUDA_TOOLS "/nvlink' -w -arch=sm_80 -o linked.cubin" + objects));
}

}  // namespace
}  // namespace apse::gomp
