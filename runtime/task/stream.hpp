// A stream and its timeline.
//
// A stream counts its operations, so a point in its work is just a (stream, count) stamp. A driver
// event is recorded only when a stamp must be seen from elsewhere.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <span>

#include "base/spin.hpp"
#include "gpu/backend.hpp"
#include "runtime/diag/count.hpp"
#include "runtime/diag/listener.hpp"

namespace apse::impl {

class Batch;
class LateFailure;
class Mover;
class Recorder;
class Stream;

/// The moment when a stream has finished its first `count` operations.
struct Stamp {
  Stream* stream = nullptr;
  std::uint64_t count = 0;

  /// Asks no driver, so it may say no to a stamp that has passed.
  [[nodiscard]] bool known_passed() const;
  [[nodiscard]] bool is_of_host() const;
  [[nodiscard]] bool is_only_recorded() const;

  friend bool operator==(Stamp, Stamp) = default;
};

/// A time, counted in the launches of the whole process.
enum class Tick : std::uint64_t {};

enum class Work : std::uint8_t {
  brief_copy,  ///< Over in a few microseconds once it starts.
  copy,
  kernel
};

/// A copy from page-locked memory to a GPU.
struct Upload {
  gpu::Backend* backend = nullptr;
  Range dst;
  Address src = 0;
  LateFailure* owner = nullptr;  ///< Hears if the driver refuses it.
  Listener* listener = nullptr;
};

/// One task at a time submits to a stream; every other member is thread-safe. A stream lives until
/// the runtime ends and its count never restarts, so an old stamp stays true whoever borrows it.
class alignas(128) Stream {
 public:
  enum class Kind : std::uint8_t {
    own,       ///< Apse's, on a GPU.
    callers,   ///< Stands for one stream of the application's after another.
    host,      ///< A thread that works for tasks in the background.
    recording  ///< Stands for a graph. Its work never runs, and passes when the recording ends.
  };

  Stream(gpu::Ordering& ordering, Kind kind, int gpu, std::uint32_t id);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] int gpu() const { return handle_.gpu; }
  [[nodiscard]] void* native() const { return handle_.handle; }
  [[nodiscard]] std::uint32_t id() const { return id_; }
  [[nodiscard]] std::uint64_t events_recorded() const { return events_recorded_.get(); }
  [[nodiscard]] Stamp end() { return {this, submitted_.load(std::memory_order_acquire)}; }

  /// Queues `operation(gpu::Stream)` behind the stamps `after`, which are of the same Ordering.
  template <class Operation>
  Stamp submit(std::span<const Stamp> after, Work work, Operation operation) {
    release_held();
    work = prepare(after, work);
    operation(handle_);
    return count(work);
  }

  /// Likewise, but the driver may get it only when anyone needs it to be under way. `owner` hears
  /// if that fails.
  template <class Operation>
  Stamp add_to_batch(const Mover& mover, LateFailure& owner, std::span<const Stamp> after,
                     Work work, Operation operation) {
    work = prepare(after, work);
    const std::lock_guard lock{recording_};
    operation(open_batch(mover, owner));
    return count(work);
  }

  /// Likewise, for a copy that may yet grow.
  Stamp hold(std::span<const Stamp> after, const Upload& upload);

  /// For the submitter: calls `change(Upload&)`, unless the latest operation is no longer held.
  template <class Change>
  bool amend(Change change) {
    const std::lock_guard lock{recording_};
    return holding_.load(std::memory_order_relaxed) == Held::upload && change(held_);
  }

  void release_held() {
    if (holding_.load(std::memory_order_acquire) != Held::nothing) release_held_now();
  }

  /// For the submitter: stands for whatever the application has queued by itself.
  Stamp count_foreign_work() { return count(Work::kernel); }

  /// For the submitter of a Kind::callers stream, whose earlier work has passed.
  void stand_for(void* native) { handle_.handle = native; }

  /// For the submitter of a Kind::recording stream.
  void begin_recording(Recorder& recorder, gpu::Commands& tape);
  void end_recording();
  [[nodiscard]] Recorder* recorder() const { return recorder_; }

  /// For the submitter: the native stream is not touched again, even if this throws.
  void let_go();

  /// Gives a stamp its event now.
  void mark(std::uint64_t count);

  /// Says that someone may wait for this stamp at any time. It then gets an event before more work
  /// is queued: one recorded later would wait for that work too.
  void escape(std::uint64_t count);
  /// Likewise, for a wait that may as well include the rest of a batch that is being gathered.
  void escape_after_batch(std::uint64_t count) { raise_to(escaped_loosely_, count); }

  /// For the submitter: an escape() of the latest operation that can be taken back, until more work
  /// is queued.
  void offer() { offered_ = submitted_.load(std::memory_order_relaxed); }
  void withdraw_offer() { offered_ = 0; }

  /// For the submitter: a weaker escape() of the latest operation, a copy that the CPU may wait
  /// for. Only a kernel is worth an event, since waiting for a few more copies costs little.
  void note_host_copy() { host_copy_ = submitted_.load(std::memory_order_relaxed); }

  /// For the submitter: whether all that can be unfinished is a few brief copies that wait for
  /// nothing else. Asks no driver.
  [[nodiscard]] bool is_nearly_idle() const {
    const std::uint64_t submitted = submitted_.load(std::memory_order_relaxed);
    return known_passed(std::max(last_lengthy_, submitted - std::min(submitted, kFewCopies)));
  }

  [[nodiscard]] bool known_passed(std::uint64_t count) const {
    return completed_.load(std::memory_order_acquire) >= count;
  }
  /// Asks the driver if need be, but does not wait.
  bool passed(std::uint64_t count);
  /// The submitter may say so, which saves an event: nothing can be queued while it waits. If it
  /// throws, the work is over all the same.
  void wait(std::uint64_t count, bool is_submitter);

 private:
  static constexpr std::uint64_t kFewCopies = 12;

  enum class Held : std::uint8_t { nothing, upload, batch };

  /// An event that was recorded after the first `count` operations.
  struct Mark {
    gpu::Event event;
    std::uint64_t count = 0;
    int users = 0;  ///< While there are any, the event must not be recorded again.
  };
  class MarkInUse;

  /// Returns what the operation amounts to, with its wait for `after`.
  Work prepare(std::span<const Stamp> after, Work work) {
    const bool is_gathering = holding_.load(std::memory_order_relaxed) == Held::batch;
    const std::uint64_t wanted = std::max({escaped_.load(std::memory_order_acquire), offered_,
                                           is_gathering ? 0 : escaped_loosely_.load(),
                                           work == Work::kernel ? host_copy_ : 0});
    if (wanted > marked_.load(std::memory_order_relaxed) && !known_passed(wanted)) mark(wanted);
    for (const Stamp earlier : after) {
      if (earlier.stream == this || earlier.known_passed()) continue;
      follow(earlier);
      work = std::max(work, Work::copy);
    }
    return work;
  }

  Stamp count(Work work) {
    const std::uint64_t count = submitted_.load(std::memory_order_relaxed) + 1;
    if (work != Work::brief_copy) last_lengthy_ = count;
    if (work == Work::kernel) {
      last_kernel_ = count;
    } else {
      last_copy_at_ = Clock::now();
    }
    submitted_.store(count, std::memory_order_release);
    return {this, count};
  }

  void wait_once(std::uint64_t count, bool is_submitter);
  void release_held_now();
  void queue_held();
  void queue_upload();
  gpu::Stream open_batch(const Mover& mover, LateFailure& owner);
  void follow(Stamp earlier);
  void complete(std::uint64_t count);

  gpu::Ordering& ordering_;
  gpu::Stream handle_;
  Recorder* recorder_ = nullptr;
  const std::uint32_t id_;
  const Kind kind_;
  std::atomic<Held> holding_{Held::nothing};
  std::atomic<std::uint64_t> submitted_{0};
  std::atomic<std::uint64_t> completed_{0};
  std::atomic<std::uint64_t> escaped_{0};
  std::atomic<std::uint64_t> escaped_loosely_{0};
  std::atomic<std::uint64_t> marked_{0};
  std::uint64_t offered_ = 0;
  std::uint64_t host_copy_ = 0;
  std::uint64_t last_lengthy_ = 0;
  std::uint64_t last_kernel_ = 0;
  Clock::time_point last_copy_at_;

  std::mutex recording_;  ///< Keeps marks and what is held in the stream's order.
  Upload held_;
  std::unique_ptr<Batch> batch_;
  Count events_recorded_;
  SpinLock marks_lock_;    ///< Never held across a driver call.
  std::list<Mark> marks_;  ///< By rising count.
  /// The latest stamp that an operation has followed, and that operation's count, or else 0.
  Stamp followed_;
  std::atomic<std::uint64_t> follower_{0};
};

inline bool Stamp::known_passed() const { return stream->known_passed(count); }
inline bool Stamp::is_of_host() const { return stream->kind() == Stream::Kind::host; }
inline bool Stamp::is_only_recorded() const { return stream->kind() == Stream::Kind::recording; }

}  // namespace apse::impl
