// The tests' replacements for some of the weak defaults. alone.c runs with those.
#pragma once

#include <apse/chapel.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace apse::test {

/// What chpl_error() throws, as "file:line: message", so that one process can fail many times.
struct Fatal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

enum class Image { loops, gate, damaged };
/// Sets chpl_gpuBinary for the running back end.
void choose_image(Image image);

struct Hooks {
  std::vector<std::string> warnings;
  std::optional<std::string> gpus_per_locale;
  std::function<int(const chpl_topo_pci_addr_t* all, int count)> cards_to_keep;
  std::function<void()> yield;
};
inline Hooks hooks;

/// Blocks that the tracking hooks have seen allocated, and not freed.
inline std::atomic<std::int64_t> tracked_blocks{0};
/// What chpl_task_getInfoRuntime() returns.
inline thread_local void* running_task = nullptr;

}  // namespace apse::test
