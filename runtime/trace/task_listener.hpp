// Passes what one task does to the trace, the summary and the profiler, whichever are on.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gpu/nvtx.hpp"
#include "runtime/hooks/listener.hpp"
#include "runtime/trace/performance_hints.hpp"
#include "runtime/trace/source_lines.hpp"
#include "runtime/trace/tracer.hpp"

namespace apse::impl {

class TaskListener final : public Listener {
 public:
  struct Readers {
    SourceLines* lines = nullptr;
    Tracer* tracer = nullptr;
    bool has_summary = false;
    bool has_profiler = false;
    bool streams_are_cuda = false;
  };

  explicit TaskListener(const Readers& readers);

  [[nodiscard]] const PerformanceHints& hints() const { return hints_; }

  void begin_call(const char* name, const void* caller) override;
  void begin_wait(int sublocale) override;
  void end_call_or_wait() noexcept override;
  void note_launch(int sublocale, std::string_view kernel) override;
  void note_copy(apse_route route, std::size_t bytes) override;
  void note_pool_miss(std::size_t bytes) override;
  void note_requests(std::size_t waited, std::size_t posted) override;
  [[nodiscard]] bool times_work() const override { return track_ != nullptr; }
  WorkLabel label_work(bool is_kernel) override;
  [[nodiscard]] WorkLabel label_small_puts(std::size_t bytes) const override;
  gpu::Event begin_work(const StreamWork& work) override;
  void end_work(const StreamWork& work, gpu::Event start) noexcept override;
  void begin_range(const char* name, const char* file, int line) override;
  void end_range() noexcept override;
  void name_stream(gpu::Stream stream, std::uint32_t id, const char* name) override;
  void set_line(const char* file, int line) override;

 private:
  /// A call or a wait.
  struct Frame {
    std::string name;
    const char* category = "call";
    const SourceLine* line = nullptr;
    gpu::nvtx::Range in_profiler{};
    Tracer::Time start{};
    Clock::time_point local_start{};
    int exceptions = 0;
    std::string kernel{};  ///< As JSON.
    std::optional<apse_route> route{};
    std::size_t bytes = 0;
    std::uint64_t arrow = 0;  ///< Set once it has queued work.
  };

  void push(std::string name, const char* category, const SourceLine* line);
  [[nodiscard]] const SourceLine* current_line() const;
  [[nodiscard]] gpu::nvtx::Range begin_in_profiler(const char* name) const;
  Tracer::Time tick();

  const Readers readers_;
  Tracer::Track* const track_;
  PerformanceHints hints_;
  std::vector<Frame> frames_;
  std::vector<gpu::nvtx::Range> ranges_;
  const SourceLine* given_line_ = nullptr;
  Tracer::Time last_tick_{};
};

}  // namespace apse::impl
