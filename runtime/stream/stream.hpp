// A stream, and the points in its work.
//
// A stream counts its operations, so a point in its work is just a (stream, count) stamp. A driver
// event is recorded only when a stamp must be seen from elsewhere.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <list>
#include <mutex>
#include <span>

#include "base/scope_exit.hpp"
#include "base/spin.hpp"
#include "gpu/backend.hpp"
#include "runtime/hooks/count.hpp"
#include "runtime/stream/deferred_commands.hpp"
#include "runtime/stream/kernel_copies.hpp"
#include "runtime/stream/loop_streak.hpp"

namespace apse::impl {

class FlushTimer;
class Recorder;
class Stream;

/// The latest moment at which a stamp is to get its event. One that is recorded behind later work
/// completes only with that work.
enum class RecordEvent : std::uint8_t {
  before_next_operation,  ///< Someone may wait for the stamp at any time.
  unless_chained,         ///< The same, but Stream::continue_chain() cancels the request.
  before_next_kernel,     ///< For a copy that the CPU may wait for: a few more copies cost little.
  now
};

/// The moment when a stream has finished its first `count` operations. Thread-safe.
struct Stamp {
  Stream* stream = nullptr;
  std::uint64_t count = 0;

  /// Asks no driver, so it may say no to a stamp that has passed.
  [[nodiscard]] bool known_passed() const;
  /// Asks the driver if need be, but does not wait.
  bool passed() const;
  /// The submitter may say so, which saves an event: nothing can be queued while it waits. If it
  /// throws, the work is over all the same.
  void wait(bool is_submitter = false, const Yield& yield = {}) const;
  /// Only RecordEvent::now calls the driver. The other requests do not split a batch: an event that
  /// falls due inside one is recorded after it.
  void request_event(RecordEvent when) const;

  [[nodiscard]] bool is_of_host() const;
  [[nodiscard]] bool is_only_recorded() const;
  friend bool operator==(Stamp, Stamp) = default;
};

/// A time, counted in the launches of the whole process.
enum class Tick : std::uint64_t {};

enum class Work : std::uint8_t { copy, kernel };

/// One task at a time submits to a stream; the members that do not say "for the submitter" are
/// thread-safe. A stream lives until the runtime ends and its count never restarts, so an old stamp
/// stays true whoever borrows the stream.
///
/// Deferred commands have their stamps at once. They go to the driver when anything depends on
/// them: a command that is not deferred, an event, a query or a wait. Otherwise the FlushTimer
/// sends them.
class alignas(128) Stream {
 public:
  enum class Kind : std::uint8_t {
    own,       ///< Apse's, on a GPU.
    urgent,    ///< Likewise, but its kernels overtake others' waiting blocks.
    callers,   ///< Stands for one stream of the application's after another.
    host,      ///< A thread that works for tasks in the background.
    recording  ///< Stands for a graph. Its work never runs, and passes when the recording ends.
  };

  Stream(gpu::Ordering& ordering, Kind kind, int gpu, std::uint32_t id, KernelCopies& kernel_copies,
         FlushTimer& timer);
  ~Stream();

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] int gpu() const { return handle_.gpu; }
  [[nodiscard]] void* native() const { return handle_.handle; }
  [[nodiscard]] std::uint32_t id() const { return id_; }
  [[nodiscard]] std::uint64_t events_recorded() const { return events_recorded_.get(); }
  [[nodiscard]] Recorder* recorder() const { return recorder_; }
  [[nodiscard]] Stamp end() { return {this, submitted_.load(std::memory_order_acquire)}; }

  /// Gives the driver the deferred commands.
  void flush() {
    if (!has_deferred_.load(std::memory_order_acquire)) return;
    const std::lock_guard lock{order_mutex_};
    flush_locked();
  }
  /// Likewise, unless a list has been begun since the last call. Returns whether the stream has
  /// deferred nothing for so many calls that the timer may forget it.
  bool flush_if_stale();

  // --- For the submitter ---

  /// Queues `operation(gpu::Stream)` behind the stamps `after`. It waits for those of host streams.
  template <class Operation>
  Stamp submit(std::span<const Stamp> after, Work work, Operation operation) {
    flush();
    prepare(after, work);
    operation(handle_);
    return count(work);
  }
  /// Likewise, for `operation(DeferredCommands&)`.
  template <class Operation>
  Stamp defer(std::span<const Stamp> after, Work work, Operation operation) {
    prepare(after, work);
    const std::lock_guard lock{order_mutex_};
    {
      const ScopeExit note{[this] { note_deferred(); }};
      operation(deferred_);
    }
    return count(work);
  }
  /// Behind the launches of a distributed loop. Returns whether they stay deferred, to share a
  /// launch with the loops that are likely to follow.
  bool flush_unless_recurring();
  /// Calls `change(gpu::Rows&)` if the latest operation is an upload that is still deferred.
  template <class Change>
  bool amend_upload(Change change) {
    const std::lock_guard lock{order_mutex_};
    gpu::Rows* const upload = deferred_.upload();
    return upload != nullptr && change(*upload);
  }
  /// For an `operation` of submit() that is a whole list.
  [[nodiscard]] gpu::ListPlayer& player() { return deferred_.player(); }
  /// For an `operation` of submit() that is one copy. False if that is left to the driver.
  [[nodiscard]] bool copy_by_kernel(const CopyArguments& copy, gpu::Direction direction) {
    const std::uint64_t before = submitted_.load(std::memory_order_relaxed);
    const bool is_at_front = known_passed(before) && follower_ <= before;
    return copier_.queue(handle_, {before + 1, last_kernel_, is_at_front}, copy, direction);
  }
  /// Whether its latest operation is a copy by kernel that had nothing to wait for.
  [[nodiscard]] bool ends_with_prompt_copy() const {
    return copier_.has_copied() && copier_.is_prompt(submitted_.load(std::memory_order_relaxed));
  }
  /// Its work includes kernels on other GPUs.
  void note_kernels_anywhere() { copier_.note_kernels_anywhere(); }
  /// Its work has finished, and it goes back to the pool.
  void end_loan() { copier_.reset(); }
  /// The next operation continues a chain, so stream order takes the place of an event.
  void continue_chain() { requested(RecordEvent::unless_chained) = 0; }

  /// Counts whatever the application has queued by itself as one kernel.
  Stamp count_foreign_work() {
    copier_.note_kernel();
    return count(Work::kernel);
  }
  /// For Kind::callers, once the earlier work has passed.
  void attach(void* native) { handle_.handle = native; }
  /// The native stream is not touched again, even if this throws.
  void detach();

  /// For Kind::recording, whose commands go to `list`.
  void begin_recording(Recorder& recorder, gpu::Commands& list);
  void end_recording();

 private:
  friend Stamp;

  /// An event that was recorded after the first `count` operations.
  struct RecordedEvent {
    gpu::Event event;
    std::uint64_t count = 0;
    int users = 0;  ///< While there are any, the event must not be recorded again.
  };

  [[nodiscard]] bool known_passed(std::uint64_t count) const {
    return completed_.load(std::memory_order_acquire) >= count;
  }
  std::atomic<std::uint64_t>& requested(RecordEvent when) {
    return requested_[static_cast<std::size_t>(when)];
  }

  /// Records the events that fall due, and puts the stream behind `after`.
  void prepare(std::span<const Stamp> after, Work work) {
    const std::uint64_t due =
        std::max({requested(RecordEvent::before_next_operation).load(),
                  requested(RecordEvent::unless_chained).load(),
                  work == Work::kernel ? requested(RecordEvent::before_next_kernel).load() : 0});
    if (work == Work::kernel) copier_.note_kernel();
    if (due > recorded_.load(std::memory_order_relaxed) && !known_passed(due) && !has_deferred_)
      record_event(due);
    for (const Stamp earlier : after) {
      if (earlier.stream != this && !earlier.known_passed()) follow(earlier);
    }
  }

  Stamp count(Work work) {
    const std::uint64_t count = submitted_.load(std::memory_order_relaxed) + 1;
    if (work == Work::kernel) {
      last_kernel_ = count;
    } else if (!has_deferred_.load(std::memory_order_relaxed)) {
      last_copy_at_ = Clock::now();
    }
    submitted_.store(count, std::memory_order_release);
    return {this, count};
  }

  void note_deferred() noexcept;
  void flush_locked() noexcept;
  void record_event(std::uint64_t count);
  /// Calls `use` with the earliest event at or after `count`, unless that has passed meanwhile.
  template <class Use>
  void with_event(std::uint64_t count, Use use);
  void ask_driver(std::uint64_t count);
  /// False if the driver has to be asked instead.
  bool wait_for_signal(std::uint64_t count);
  void wait_once(std::uint64_t count, bool is_submitter);
  void follow(Stamp earlier);
  void complete(std::uint64_t count);

  gpu::Ordering& ordering_;
  FlushTimer& timer_;
  gpu::Stream handle_;
  Recorder* recorder_ = nullptr;
  const std::uint32_t id_;
  const Kind kind_;
  std::atomic<bool> has_deferred_{false};
  std::atomic<std::uint64_t> submitted_{0};
  std::atomic<std::uint64_t> completed_{0};
  std::atomic<std::uint64_t> recorded_{0};  ///< The count of the latest event.
  std::array<std::atomic<std::uint64_t>, static_cast<std::size_t>(RecordEvent::now)> requested_{};
  std::uint64_t last_kernel_ = 0;
  Clock::time_point last_copy_at_;  ///< Of those that were not deferred.
  KernelCopier copier_;

  std::mutex order_mutex_;  ///< Keeps events and deferred commands in the stream's order.
  DeferredCommands deferred_;
  LoopStreak streak_;
  bool is_timed_ = false;  ///< The FlushTimer has it.
  int list_age_ = 0;       ///< The timer's periods since the latest list was begun.
  Count events_recorded_;

  SpinLock events_lock_;             ///< Never held across a driver call.
  std::list<RecordedEvent> events_;  ///< By rising count.
  /// The latest stamp that an operation has followed, and that operation's count, or else 0.
  Stamp followed_;
  std::atomic<std::uint64_t> follower_{0};
};

inline bool Stamp::known_passed() const { return stream->known_passed(count); }
inline bool Stamp::is_of_host() const { return stream->kind() == Stream::Kind::host; }
inline bool Stamp::is_only_recorded() const { return stream->kind() == Stream::Kind::recording; }

inline void Stamp::request_event(RecordEvent when) const {
  if (when == RecordEvent::now) return stream->record_event(count);
  if (!stream->copier_.is_prompt(count)) raise_to(stream->requested(when), count);
}

}  // namespace apse::impl
