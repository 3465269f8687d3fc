// The order of one task's operations: its places, its branches and the streams that carry them.
#pragma once

#include <apse/task.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/spin.hpp"
#include "runtime/diag/watch.hpp"
#include "runtime/task/by_sublocale.hpp"
#include "runtime/task/recorder.hpp"
#include "runtime/task/stamp_set.hpp"
#include "runtime/task/stream.hpp"
#include "runtime/task/stream_pool.hpp"
#include "runtime/task/verdicts.hpp"

namespace apse::impl {

/// Operations form lines: the task's own, and one for each open branch. Within a line each follows
/// the one before, on whichever GPUs, so the last stamp stands for them all. For one thread at a
/// time. A sublocale is APSE_HOST or a GPU, and has been checked by the caller.
class Timeline {
 public:
  Timeline(StreamPool& pool, int gpu_count);

  [[nodiscard]] int here() const { return frame_->sublocale; }
  [[nodiscard]] bool is_nested() const { return frame_ != frames_.data(); }
  [[nodiscard]] std::size_t depth() const {
    return static_cast<std::size_t>(frame_ - frames_.data());
  }

  /// Starts a task where `parent` is, behind its operations so far. The parent is blocked.
  void start_as_child_of(const Timeline& parent);
  /// Lets anyone wait for the line's operations so far while the task goes on.
  void publish();
  /// Ends a task: waits for its work, and returns its streams even if that failed.
  void finish();
  /// The task will queue no more. Once these stamps have passed, finish() does not block.
  std::vector<Stamp> wrap_up();

  [[nodiscard]] Verdicts& verdicts() { return verdicts_; }

  /// Comes first in each of the application's calls. Throws APSE_ERR_STATE inside a yield.
  void begin_call() {
    if (needs_care_) [[unlikely]]
      take_care();
  }

  /// From now until finish(), waits call `yield` instead of blocking.
  void yield_with(Yield yield);
  [[nodiscard]] const Yield& yield() const { return yield_; }
  [[nodiscard]] bool is_yielding() const { return is_yielding_; }

  void enter(int sublocale);
  void leave();
  void move(int sublocale) {
    if (sublocale != here()) expect_not_recording("a move to another place");
    frame_->sublocale = sublocale;
  }
  void begin_branch(int sublocale);
  /// A branch behind `last`, whose stream it takes over if that has no other use.
  void begin_step(int sublocale, std::optional<Stamp> last);
  std::optional<Stamp> end_branch();
  /// Ends whatever is open beyond that depth.
  void return_to(std::size_t depth);

  /// Opens a line at `gpu` whose operations go to `tape`. Nothing else can be opened inside it.
  void begin_recording(int gpu, Recorder& recorder, gpu::Commands& tape);
  void end_recording();
  /// Null unless the current line is such a one.
  [[nodiscard]] Recorder* recorder() const { return recorder_; }
  void expect_not_recording(const char* what) const {
    if (recorder_ != nullptr) [[unlikely]]
      recorder_->refuse(what);
  }

  /// See apse_batch_begin().
  void begin_batch(const Mover& mover) {
    ++batches_;
    mover_ = &mover;
  }
  void end_batch();
  /// Before the task blocks: what it waits for may in turn wait for what it holds.
  void send_batches() const;
  /// The CPU will watch memory for the next kernel's result, so no batch may keep that kernel.
  void await_next_kernel() { awaits_kernel_ = batches_ > 0; }

  /// Queues `operation(gpu::Stream)` as the next operation of the current line.
  template <class Operation>
  Stamp submit(int gpu, Work work, Operation operation) {
    if (batches_ == 0 || !can_batch()) return submit_now(gpu, work, operation);
    Stream& target = stream(gpu);
    const Stamp stamp =
        target.add_to_batch(*mover_, verdicts_.inbox(), line_->frontier.all(), work, operation);
    if (work == Work::kernel && std::exchange(awaits_kernel_, false)) target.release_held();
    return advance(stamp, work);
  }

  /// Likewise, even in a batch: for an operation that is no gpu::Commands.
  template <class Operation>
  Stamp submit_now(int gpu, Work work, Operation operation) {
    Stream& target = stream(gpu);
    if (watch_.listener() == nullptr) [[likely]]
      return advance(target.submit(line_->frontier.all(), work, operation), work);
    const auto timed = watch_.timed(target.id(), work == Work::kernel, operation);
    return advance(target.submit(line_->frontier.all(), work, timed), work);
  }

  /// As submit(), but see Stream::hold().
  Stamp hold(int gpu, Upload upload) {
    upload.owner = &verdicts_.inbox();
    upload.listener = watch_.listener();
    const Stamp stamp = advance(stream(gpu).hold(line_->frontier.all(), upload));
    // Work that the application queues by itself would overtake it.
    if (needs_care_) stamp.stream->release_held();
    return stamp;
  }

  /// Whether the next operation would follow exactly this one.
  [[nodiscard]] bool is_latest(Stamp stamp) const {
    const std::span frontier = line_->frontier.all();
    return frontier.size() == 1 && frontier[0] == stamp &&
           line_->streams[stamp.stream->gpu()] == stamp.stream;
  }

  /// The last operation of a branch: a host thread runs `work`, which must not throw, after the
  /// line's operations and the stamps `also_after`.
  Stamp submit_to_host(std::span<const Stamp> also_after, std::function<void()> work);

  /// Before that, for work that may wait for other branches: it will not queue behind any.
  void insist_on_idle_host_stream() {
    line_->streams[APSE_HOST] = &take_branch_stream(APSE_HOST, APSE_MAX_TASKS);
  }

  /// The stream on which the current line's operations for a sublocale go.
  Stream& stream(int sublocale) {
    Stream* const stream = line_->streams[sublocale];
    return stream != nullptr ? *stream : take_stream(sublocale);
  }

  /// The line's native stream for `gpu`, on which the application may queue work between its calls.
  void* expose_stream(int gpu);
  /// Makes a stream of the application's the line's, and exposes it.
  void use_stream(gpu::Stream callers);
  /// Ends both.
  void release_stream(int gpu);

  /// Makes the line's later operations follow a stamp of any task. A GPU cannot follow a host
  /// thread, so such a stamp is waited for.
  void follow(Stamp stamp) {
    if (stamp.is_only_recorded()) return;
    stamp.is_of_host() ? wait(stamp) : line_->frontier.add(stamp);
  }
  /// Likewise, where the work behind the stamp is unknown and may be a kernel.
  void follow_event(Stamp stamp);
  /// One stamp for the line's operations so far, for anyone to wait on. None if all are done.
  std::optional<Stamp> record();

  void wait(Stamp stamp) const;
  /// Waits for the line's operations, so that the CPU can do the next one.
  void wait_for_line();
  /// Waits for the line and its branches.
  void fence();
  /// Waits for all that the task has queued, in whichever line.
  void wait_for_own_work();

  /// A GPU on which the line has unfinished work, if there is one.
  std::optional<int> busy_gpu() const;

  [[nodiscard]] Watch& watch() const { return watch_; }
  [[nodiscard]] Tick now() const { return pool_.now(); }

  /// Kernels launched after `time` that this task launched or follows, in any line, and that may
  /// still be running. Unlike copies, they do not say which blocks they use. Valid until the next
  /// call.
  std::span<const Stamp> kernels_since(Tick time) {
    return kernels_.empty() ? std::span<const Stamp>{} : find_kernels_since(time);
  }

 private:
  struct Line {
    explicit Line(int gpu_count) : streams{gpu_count}, set_aside{gpu_count} {}

    StampSet frontier;               ///< What the next operation follows.
    BySublocale<Stream*> streams;    ///< Null until used.
    std::vector<Stream*> exposed;    ///< Those of them that the application knows.
    BySublocale<Stream*> set_aside;  ///< What a stream of the application's has replaced.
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

  Stamp advance(Stamp stamp, Work work = Work::copy) {
    line_->frontier.clear();
    line_->frontier.add(stamp);
    line_->has_work = true;
    if (work == Work::kernel) note_kernel(stamp, pool_.tick());
    return stamp;
  }

  [[nodiscard]] bool can_batch() const {
    const Listener* const listener = watch_.listener();
    return !needs_care_ && recorder_ == nullptr && (listener == nullptr || !listener->times_work());
  }

  std::optional<Stamp> gather_frontier();
  std::optional<Stamp> offer_frontier();
  void publish(Stamp stamp) const;
  void take_care();
  void update_care();
  void count_foreign_work();
  void release_stream(Line& line, Stream& stream);
  void release_streams(Line& line);
  void note_kernel(Stamp stamp, Tick launched);
  std::span<const Stamp> find_kernels_since(Tick time);
  void push_frame(int sublocale, bool opens_line);
  void expect_innermost(bool is_branch) const;
  void wait_for(StampSet& stamps) const;
  Stream& take_stream(int sublocale);
  Stream& take_branch_stream(int sublocale, std::size_t most_independent);

  StreamPool& pool_;
  const int gpu_count_;
  mutable Watch watch_{gpu_count_};
  bool needs_care_ = false;  ///< A stream is exposed, or the task is yielding.
  bool is_yielding_ = false;
  bool awaits_kernel_ = false;
  std::uint64_t batches_ = 0;  ///< Open ones.
  const Mover* mover_ = nullptr;
  Recorder* recorder_ = nullptr;
  // Stacks whose popped entries keep their storage.
  std::vector<Frame> frames_;
  std::vector<Line> lines_;
  Frame* frame_;
  Line* line_;
  /// The streams of ended branches, least recently used first.
  BySublocale<std::vector<Stream*>> spare_;
  BySublocale<Stream*> recording_streams_{gpu_count_};
  std::vector<Stream*> borrowed_;
  StampSet handed_back_;  ///< The ends of the work on the application's streams.
  std::vector<Kernel> kernels_;
  StampSet recent_kernels_;
  Verdicts verdicts_;
  Yield yield_;
};

}  // namespace apse::impl
