#include "tests/chapel/rest_of_runtime.hpp"

#include <apse/info.h>

#include <algorithm>
#include <span>
#include <string_view>

#include "base/embed.hpp"

APSE_EMBED(host_loops, APSE_HOST_LOOPS);
APSE_EMBED(host_gate, APSE_HOST_GATE);
APSE_EMBED(device_loops, APSE_DEVICE_LOOPS);
APSE_EMBED(device_gate, APSE_DEVICE_GATE);

const char* chpl_gpuBinary = nullptr;
/// A constant in a program that has one image.
std::uint64_t chosen_image_bytes asm("chpl_gpuBinarySize") = 0;

namespace apse::test {
namespace {

std::string with_site(const char* message, std::int32_t line, std::int32_t file) {
  return chpl_lookupFilename(file) + (":" + std::to_string(line) + ": ") + message;
}

}  // namespace

void choose_image(Image image) {
  const bool is_cpu = apse_active_backend() == APSE_BACKEND_CPU;
  std::span bytes = is_cpu ? std::span{host_loops_begin, host_loops_end}
                           : std::span{device_loops_begin, device_loops_end};
  if (image == Image::gate) {
    bytes = is_cpu ? std::span{host_gate_begin, host_gate_end}
                   : std::span{device_gate_begin, device_gate_end};
  }
  if (image == Image::damaged) bytes = bytes.first(bytes.size() / 2);
  chpl_gpuBinary = reinterpret_cast<const char*>(bytes.data());
  chosen_image_bytes = bytes.size();
}

extern "C" {

void chpl_error(const char* message, int32_t line, int32_t file) {
  throw Fatal{with_site(message, line, file)};
}

void chpl_warning(const char* message, int32_t line, int32_t file) {
  hooks.warnings.push_back(with_site(message, line, file));
}

const char* chpl_lookupFilename(int32_t file) { return file == 0 ? "none" : "test.chpl"; }

const char* chpl_env_rt_get(const char* name, const char* fallback) {
  const bool is_set = hooks.gpus_per_locale && std::string_view{name} == "NUM_GPUS_PER_LOCALE";
  return is_set ? hooks.gpus_per_locale->c_str() : fallback;
}

int chpl_topo_selectMyDevices(chpl_topo_pci_addr_t* all, chpl_topo_pci_addr_t* mine, int* count) {
  if (hooks.cards_to_keep) *count = hooks.cards_to_keep(all, *count);
  std::copy_n(all, *count, mine);
  return 0;
}

void* chpl_task_getInfoRuntime() { return running_task; }

void chpl_task_yield() {
  if (hooks.yield) hooks.yield();
}

void chpl_memhook_malloc_post(void* /*memory*/, size_t /*number*/, size_t /*size*/,
                              chpl_mem_descInt_t /*description*/, int32_t /*line*/,
                              int32_t /*file*/) {
  ++tracked_blocks;
}

void chpl_memhook_free_pre(void* /*memory*/, size_t /*size_if_known*/, int32_t /*line*/,
                           int32_t /*file*/) {
  --tracked_blocks;
}

}  // extern "C"
}  // namespace apse::test
