// The order of one task's operations: its places, its branches and the streams that carry them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "runtime/task/stamp_set.hpp"
#include "runtime/task/stream.hpp"
#include "runtime/task/stream_pool.hpp"

namespace apse::impl {

/// Operations form lines: the task's own, and one for each open branch. Within a line each follows
/// the one before, on whichever GPUs, so the last stamp stands for them all. For one thread at a
/// time. A sublocale is APSE_HOST or a GPU, and has been checked by the caller.
class Timeline {
 public:
  Timeline(StreamPool& pool, int gpu_count);

  [[nodiscard]] int here() const { return frame_->sublocale; }
  [[nodiscard]] bool is_nested() const { return frame_ != frames_.data(); }

  /// Starts a task where `parent` is, behind its operations so far. The parent is blocked.
  void start_as_child_of(const Timeline& parent);
  /// Ends a task: waits for its work, and returns its streams even if that failed.
  void finish();

  void enter(int sublocale);
  void leave();
  void begin_branch(int sublocale);
  std::optional<Stamp> end_branch();

  /// Queues `operation(gpu::Stream)` as the next operation of the current line.
  template <class Operation>
  Stamp submit(int gpu, Work work, Operation operation) {
    const Stamp stamp = stream(gpu).submit(line_->frontier.all(), work, operation);
    line_->frontier.clear();
    line_->frontier.add(stamp);
    line_->has_work = true;
    if (work == Work::kernel) note_kernel(stamp, pool_.tick());
    return stamp;
  }

  /// The stream on which the current line's operations for `gpu` go.
  Stream& stream(int gpu) {
    Stream* const stream = line_->streams[static_cast<std::size_t>(gpu)];
    return stream != nullptr ? *stream : take_stream(gpu);
  }

  /// Makes the line's later operations follow a stamp of any task.
  void follow(Stamp stamp) { line_->frontier.add(stamp); }
  /// Likewise, where the work behind the stamp is unknown and may be a kernel.
  void follow_event(Stamp stamp);
  /// One stamp for the line's operations so far, for anyone to wait on. None if all are done.
  std::optional<Stamp> record();

  void wait(Stamp stamp) const;
  /// Waits for the line's operations, so that the CPU can do the next one.
  void wait_for_line();
  /// Waits for the line and its branches.
  void fence();

  /// A GPU on which the line has unfinished work, if there is one.
  std::optional<int> busy_gpu() const;

  [[nodiscard]] Tick now() const { return pool_.now(); }

  /// Kernels launched after `time` that this task launched or follows, in any line, and that may
  /// still be running. Unlike copies, they do not say which blocks they use. Valid until the next
  /// call.
  std::span<const Stamp> kernels_since(Tick time) {
    return kernels_.empty() ? std::span<const Stamp>{} : find_kernels_since(time);
  }

 private:
  struct Line {
    StampSet frontier;             ///< What the next operation follows.
    std::vector<Stream*> streams;  ///< By GPU; null until used.
    bool has_work = false;  ///< Whether it has queued or followed anything since it last waited.
  };

  /// The task itself, an `on`, or a branch.
  struct Frame {
    int sublocale = APSE_HOST;
    bool opens_line = true;
    StampSet branches;  ///< Ended inside this frame, and not joined yet.
  };

  /// The latest on one stream.
  struct Kernel {
    Stamp stamp;
    Tick launched{};
  };

  void note_kernel(Stamp stamp, Tick launched);
  std::span<const Stamp> find_kernels_since(Tick time);
  void push_frame(int sublocale, bool opens_line);
  void expect_innermost(bool is_branch) const;
  void wait_for(StampSet& stamps) const;
  Stream& take_stream(int gpu);
  Stream& take_branch_stream(int gpu);

  StreamPool& pool_;
  const std::size_t gpu_count_;
  // Stacks whose popped entries keep their storage.
  std::vector<Frame> frames_;
  std::vector<Line> lines_;
  Frame* frame_;
  Line* line_;
  /// By GPU, the streams of ended branches, least recently used first.
  std::vector<std::vector<Stream*>> spare_;
  std::vector<Stream*> borrowed_;
  std::vector<Kernel> kernels_;
  StampSet recent_kernels_;
};

}  // namespace apse::impl
