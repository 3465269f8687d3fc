#include "runtime/chapel/diagnostics.hpp"

#include <fmt/format.h>

#include <atomic>
#include <cstdio>
#include <string>

namespace apse::chapel {
namespace {

class Switch {
 public:
  constexpr explicit Switch(const char* name) : name_{name} {}

  [[nodiscard]] bool is_on() const { return is_on_.load(std::memory_order_relaxed); }

  void set(bool on, Site site) {
    if (is_on_.exchange(on) != on) return;
    const std::string message =
        fmt::format("{} was {}", name_, on ? "already started" : "never started");
    chpl_warning(message.c_str(), site.line, site.file);
  }

 private:
  const char* name_;
  std::atomic<bool> is_on_{false};
};

using Counter = std::atomic<std::uint64_t>;

constinit Switch verbose{"verbose GPU"};
constinit Switch counting{"GPU diagnostics"};
constinit Counter launches{0};
constinit Counter uploads{0};
constinit Counter downloads{0};
constinit Counter device_copies{0};

template <class Describe>
void note(Counter& counter, std::size_t times, c_sublocid_t gpu, Site site, Describe describe) {
  if (counting.is_on()) counter.fetch_add(times, std::memory_order_relaxed);
  if (!verbose.is_on()) return;
  const std::string text = fmt::format("{} (gpu {}): {}:{}: {}\n", chpl_nodeID, gpu,
                                       chpl_lookupFilename(site.file), site.line, describe());
  for (std::size_t i = 0; i < times; ++i) static_cast<void>(std::fputs(text.c_str(), stdout));
}

std::string copy_text(const std::string& route, const CopyLabel& copy) {
  return fmt::format("copy from {}, {} bytes, commid {}", route, copy.bytes, copy.comm_id);
}

}  // namespace

void note_launch(c_sublocid_t gpu, const apse_shape& shape, Site site) {
  note(launches, 1, gpu, site, [&] {
    return fmt::format("kernel launch (grid size: {}, block size: {})", fmt::join(shape.grid, "x"),
                       fmt::join(shape.block, "x"));
  });
}

void note_upload(c_sublocid_t gpu, const CopyLabel& copy, std::size_t times) {
  note(uploads, times, gpu, copy.site, [&] { return copy_text("host to device", copy); });
}

void note_download(c_sublocid_t gpu, const CopyLabel& copy, std::size_t times) {
  note(downloads, times, gpu, copy.site, [&] { return copy_text("device to host", copy); });
}

void note_device_copy(c_sublocid_t dst, c_sublocid_t src, const CopyLabel& copy) {
  note(device_copies, 1, src, copy.site,
       [&] { return copy_text(fmt::format("device ({}) to device ({})", src, dst), copy); });
}

extern "C" {

void chpl_gpu_startVerboseHere(bool /*stacktrace*/, bool /*print_unstable*/, int32_t line,
                               int32_t file) {
  verbose.set(true, {line, file});
}

void chpl_gpu_stopVerboseHere(int32_t line, int32_t file) { verbose.set(false, {line, file}); }

void chpl_gpu_startDiagnosticsHere(bool /*print_unstable*/, int32_t line, int32_t file) {
  counting.set(true, {line, file});
}

void chpl_gpu_stopDiagnosticsHere(int32_t line, int32_t file) { counting.set(false, {line, file}); }

void chpl_gpu_startVerbose(bool stacktrace, bool print_unstable, int32_t line, int32_t file) {
  chpl_gpu_startVerboseHere(stacktrace, print_unstable, line, file);
}

void chpl_gpu_stopVerbose(int32_t line, int32_t file) { chpl_gpu_stopVerboseHere(line, file); }

void chpl_gpu_startDiagnostics(bool print_unstable, int32_t line, int32_t file) {
  chpl_gpu_startDiagnosticsHere(print_unstable, line, file);
}

void chpl_gpu_stopDiagnostics(int32_t line, int32_t file) {
  chpl_gpu_stopDiagnosticsHere(line, file);
}

void chpl_gpu_resetDiagnosticsHere() {
  for (Counter* counter : {&launches, &uploads, &downloads, &device_copies}) *counter = 0;
}

void chpl_gpu_getDiagnosticsHere(chpl_gpuDiagnostics* counts) {
  *required(counts, "the struct for the counts") = {launches, uploads, downloads, device_copies};
}

}  // extern "C"
}  // namespace apse::chapel
