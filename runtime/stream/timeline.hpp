// Queues one task's operations in order, and waits for them.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/spin.hpp"
#include "runtime/hooks/task_counters.hpp"
#include "runtime/stream/pending_statuses.hpp"
#include "runtime/stream/recorder.hpp"
#include "runtime/stream/running_kernels.hpp"
#include "runtime/stream/task_streams.hpp"

namespace apse::impl {

/// While a scope has one, its launches on all GPUs go into one stream's list, as steps.
struct Gathering {
  int list_gpu;
  int sequence_gpu;  ///< Whose launches may run beside those of other GPUs.
  bool may_join_step = false;
  bool has_one_sequence = false;
  bool takes_copies = false;
};

/// In a graph, how the latest operation ended.
enum class LastStep : std::uint8_t {
  closed,
  on_own_gpus,  ///< It was a section whose sequences each ended on their own GPU.
  open          ///< Likewise, and the next section may continue those sequences.
};

/// Operations that take effect one after the other, on whichever GPUs: the task's own, those of a
/// branch, or those of a graph that is being recorded.
struct OrderingScope {
  explicit OrderingScope(int gpu_count) : streams{gpu_count} {}

  StampSet frontier;                   ///< What the next operation follows.
  BySublocale<Stream*> streams;        ///< Null until used.
  Recorder* recorder = nullptr;        ///< Set in a graph.
  std::optional<Gathering> gathering;  ///< In a graph it takes copies too.
  LastStep last_step = LastStep::closed;
  bool is_branch = false;
  bool has_work = false;  ///< Whether it has queued or followed anything since it last waited.
};

class Timeline;

/// What a task is inside, with the tasks that it runs for.
struct Nesting {
  int hops = 0;  ///< `on`s between locales. Each holds a thread.
  int branches = 0;
  /// Of the outermost task whose `coforall` or host loop this is a part of, if any.
  const Timeline* outermost = nullptr;
};
/// That of the task whose host loop this thread is running.
inline constinit thread_local Nesting nesting_of_host_loop;

/// It works in the current ordering scope, which the task's ScopeStack chooses. For one thread at a
/// time. A sublocale is APSE_HOST or a GPU, and has been checked by the caller.
class Timeline {
 public:
  Timeline(StreamPool& pool, int gpu_count)
      : counters{gpu_count}, streams{pool, gpu_count}, pool_{pool} {}

  TaskCounters counters;
  PendingStatuses statuses;
  RunningKernels kernels;
  TaskStreams streams;
  Nesting nesting;  ///< See whole_nesting().
  Yield yield;      ///< If set, waits call it instead of blocking.
  /// The application may be queueing on one of the task's streams, and gives no notice. So nothing
  /// is deferred, and events are recorded at once.
  bool has_native_streams = false;

  [[nodiscard]] int here() const { return here_; }
  [[nodiscard]] Tick now() const { return pool_.now(); }
  [[nodiscard]] OrderingScope& scope() const { return *scope_; }
  void switch_to(OrderingScope& scope, int sublocale) {
    scope_ = &scope;
    here_ = sublocale;
  }
  /// Throws APSE_ERR_STATE, calling the operation `what`, while a graph is being recorded.
  void expect_not_recording(const char* what) const {
    if (scope_->recorder != nullptr) [[unlikely]]
      scope_->recorder->refuse(what);
  }

  // --- Queueing ---

  /// The stream on which the scope's operations for a sublocale go.
  Stream& stream(int sublocale) {
    Stream* const stream = scope_->streams[sublocale];
    return stream != nullptr ? *stream : take_stream(sublocale);
  }
  /// Outside a parallel section, a graph is for one GPU.
  [[nodiscard]] bool may_launch_on(int gpu) const {
    return scope_->recorder == nullptr || scope_->gathering || scope_->recorder->gpu() == gpu;
  }
  /// That on which its next launch for a GPU goes.
  Stream& launch_stream(int gpu) {
    return stream(scope_->gathering ? scope_->gathering->list_gpu : gpu);
  }

  /// Queues `operation(gpu::Stream)`, which gives gpu::Commands. In a batch they may be deferred.
  template <class Operation>
  Stamp submit(int gpu, Work work, Operation operation) {
    if (may_gather() && scope_->gathering->takes_copies) return gather(gpu, work, operation);
    if (batches_ == 0 || has_native_streams || scope_->recorder != nullptr)
      return submit_directly(gpu, work, operation);
    const auto capture = [&](DeferredCommands& deferred) {
      operation(deferred.capture(submitter(), work == Work::kernel));
    };
    return advance(stream(gpu).defer(scope_->frontier.all(), work, capture), work);
  }
  [[nodiscard]] bool may_gather() const {
    return scope_->gathering && scope_->recorder == nullptr && !has_native_streams;
  }
  /// If so, this may take the place of submit() for one launch whose arguments can be copied.
  template <class Operation>
  Stamp gather(int gpu, Work work, Operation operation) {
    const auto capture = [&](DeferredCommands& deferred) {
      const gpu::Stream list = deferred.capture(submitter(), work == Work::kernel);
      // With nothing beside it, a launch is deferred as in a batch: not until its kind is accepted.
      const bool is_alone = scope_->gathering->has_one_sequence && gpu == list.gpu;
      operation(is_alone ? list : in_step(list, gpu));
    };
    return advance_in_step(launch_stream(gpu).defer(scope_->frontier.all(), work, capture), work,
                           gpu);
  }
  /// Likewise for `what` can be neither deferred nor recorded.
  template <class Operation>
  Stamp submit_now(int gpu, Work work, const char* what, Operation operation) {
    expect_not_recording(what);
    return submit_directly(gpu, work, operation);
  }
  /// Likewise for an operation that waits for another locale, which may first need this one's
  /// earlier work. So no command stays deferred, and that work gets an event in front of the wait.
  template <class Operation>
  Stamp submit_wait(int gpu, Work work, Operation operation) {
    expect_not_recording("a wait for another locale");
    streams.flush();
    if (const Stamp end = stream(gpu).end(); !end.known_passed())
      end.request_event(RecordEvent::now);
    return submit_directly(gpu, work, operation);
  }
  /// An operation that only puts the scope's stream behind the scope's earlier work.
  Stamp submit_nothing(int gpu, Work work) {
    return advance(stream(gpu).submit(scope_->frontier.all(), work, [](gpu::Stream) {}), work);
  }
  /// A deferred copy from page-locked memory, which amend_upload() can make longer.
  Stamp defer_upload(int gpu, Range dst, Address src);
  /// Calls `change(gpu::Rows&)` if `upload` is the latest operation, and is still deferred.
  template <class Change>
  bool amend_upload(Stamp upload, Change change) {
    const std::span frontier = scope_->frontier.all();
    return frontier.size() == 1 && frontier[0] == upload &&
           scope_->streams[upload.stream->gpu()] == upload.stream &&
           upload.stream->amend_upload(change);
  }
  /// The last operation of a branch: a host thread runs `work`, which must not throw, after the
  /// scope's operations and the stamps `also_after`.
  Stamp submit_to_host(std::span<const Stamp> also_after, std::function<void()> work);
  /// What is left to do for an operation that holds no thread.
  struct Detached {
    std::vector<Stamp> after;  ///< It must wait for these first.
    std::function<void()> finish;
  };
  /// An operation of the scope's host stream, anywhere in the scope. `start` is as for
  /// Queue::push_detached(). The task itself waits for it before it queues more work on a GPU.
  Stamp submit_detached(std::span<const Stamp> also_after, std::function<bool(Detached)> start);

  /// See apse_batch_begin().
  void begin_batch() { ++batches_; }
  void end_batch();
  /// Whether the task is in a batch, or is recording a graph.
  [[nodiscard]] bool may_defer() const { return batches_ > 0 || scope_->recorder != nullptr; }
  /// Before the task blocks: what it waits for may in turn wait for what it has deferred.
  void flush_batches() {
    if (std::exchange(has_deferred_loops_, false) || batches_ > 0 || may_gather()) streams.flush();
  }
  /// Outside a batch, behind a distributed loop that was gathered on `list`.
  void end_loop(Stream& list) { has_deferred_loops_ |= list.flush_unless_recurring(); }

  // --- Ordering and waiting ---

  /// Makes the scope's later operations follow a stamp of any task. A GPU cannot follow a host
  /// thread, so such a stamp is waited for.
  void follow(Stamp stamp) {
    if (stamp.is_only_recorded()) return;
    stamp.is_of_host() ? wait(stamp) : scope_->frontier.add(stamp);
  }
  /// Likewise, where the work behind the stamp is unknown and may be a kernel.
  void follow_event(Stamp stamp);
  /// Lets anyone wait for the scope's operations so far, without waiting for its later ones.
  void publish();
  /// Likewise, and returns one stamp for them all. None if all are done.
  std::optional<Stamp> record_event(RecordEvent when = RecordEvent::before_next_operation);

  void wait(Stamp stamp);
  /// Waits for each even if one fails, and otherwise clears them.
  void wait(StampSet& stamps);
  /// Waits for the scope's operations, so that the CPU can do the next one.
  void synchronize();
  /// A GPU on which the scope has unfinished work, if there is one.
  [[nodiscard]] std::optional<int> busy_gpu() const;

  /// The task has ended, and so has its work.
  void reset();

  /// With that of the host loop that this thread is running. Its `outermost` is never null.
  [[nodiscard]] Nesting whole_nesting() const;

 private:
  template <class Operation>
  Stamp submit_directly(int gpu, Work work, Operation& operation) {
    Stream& target = stream(gpu);
    const bool is_in_step = scope_->recorder != nullptr && scope_->gathering;
    const auto timed = [&](gpu::Stream native) {
      const TimedWork timing{counters.listener(), {native, target.id(), work == Work::kernel}};
      operation(is_in_step ? in_step(native, gpu) : native);
    };
    const Stamp stamp = target.submit(scope_->frontier.all(), work, timed);
    return is_in_step ? advance_in_step(stamp, work, gpu) : advance(stamp, work);
  }

  Stamp advance(Stamp stamp, Work work) {
    scope_->frontier.clear();
    scope_->frontier.add(stamp);
    scope_->has_work = true;
    scope_->last_step = LastStep::closed;
    if (scope_->gathering) scope_->gathering->may_join_step = false;
    if (work == Work::kernel) kernels.add(stamp, pool_.tick());
    return stamp;
  }

  // Only the commands on a sequence's own GPU keep their order by that alone.
  [[nodiscard]] gpu::Stream in_step(gpu::Stream native, int gpu) const {
    const Gathering& gathering = *scope_->gathering;
    const bool is_beside = gathering.may_join_step && gpu == gathering.sequence_gpu;
    return {gpu, native.handle, native.capture, is_beside ? gpu::Step::beside : gpu::Step::first};
  }
  Stamp advance_in_step(Stamp stamp, Work work, int gpu) {
    if (gpu != stamp.stream->gpu()) stamp.stream->note_kernels_anywhere();
    advance(stamp, work);
    scope_->gathering->may_join_step = gpu == scope_->gathering->sequence_gpu;
    return stamp;
  }

  Submitter submitter() {
    Listener* const listener = counters.listener();
    return {&statuses.of_deferred_commands(),
            listener != nullptr && listener->times_work() ? listener : nullptr};
  }

  /// Publishes and returns what the next operation of the host stream follows.
  std::vector<Stamp> publish_with(std::span<const Stamp> also_after);
  void publish(Stamp stamp, RecordEvent when) const;
  Stream& take_stream(int sublocale);

  StreamPool& pool_;
  OrderingScope* scope_ = nullptr;
  int here_ = APSE_HOST;
  std::uint64_t batches_ = 0;  ///< Open ones.
  bool has_deferred_loops_ = false;
};

}  // namespace apse::impl
