#include "runtime/task/stream.hpp"

#include "base/failure.hpp"
#include "base/first_failure.hpp"
#include "base/scope_exit.hpp"
#include "runtime/batch/batch.hpp"
#include "runtime/diag/late_failure.hpp"
#include "runtime/task/recorder.hpp"

namespace apse::impl {
namespace {

/// With this many events outstanding, the driver is asked whether the oldest can be reused.
constexpr std::size_t kMarksBeforePolling = 16;
/// No copy is over this soon.
constexpr std::chrono::microseconds kFreshFor{2};

}  // namespace

/// Borrows the earliest mark at or after a count. It is empty if that count has passed meanwhile.
class Stream::MarkInUse {
 public:
  MarkInUse(Stream& stream, std::uint64_t count) : stream_{stream} {
    stream.mark(count);
    const std::lock_guard lock{stream.marks_lock_};
    if (stream.known_passed(count)) return;
    const auto reaches = [&](const Mark& mark) { return mark.count >= count; };
    mark_ = &*std::find_if(stream.marks_.begin(), stream.marks_.end(), reaches);
    ++mark_->users;
  }
  MarkInUse(const MarkInUse&) = delete;
  MarkInUse& operator=(const MarkInUse&) = delete;
  ~MarkInUse() {
    const std::lock_guard lock{stream_.marks_lock_};
    if (mark_ != nullptr) --mark_->users;
  }

  explicit operator bool() const { return mark_ != nullptr; }
  const Mark* operator->() const { return mark_; }

 private:
  Stream& stream_;
  Mark* mark_ = nullptr;
};

Stream::Stream(gpu::Ordering& ordering, Kind kind, int gpu, std::uint32_t id)
    : ordering_{ordering},
      handle_{kind == Kind::callers || kind == Kind::recording
                  ? gpu::Stream{gpu}
                  : ordering.create_stream(gpu, fmt::format("apse {}.{}", gpu, id))},
      id_{id},
      kind_{kind} {}

Stream::~Stream() {
  for (const Mark& mark : marks_) ignore_failure([&] { ordering_.destroy_event(mark.event); });
  if (kind_ == Kind::own || kind_ == Kind::host)
    ignore_failure([&] { ordering_.destroy_stream(handle_); });
}

void Stream::begin_recording(Recorder& recorder, gpu::Commands& tape) {
  recorder_ = &recorder;
  handle_.tape = &tape;
}

void Stream::end_recording() {
  release_held();
  complete(end().count);
  recorder_ = nullptr;
}

Stamp Stream::hold(std::span<const Stamp> after, const Upload& upload) {
  release_held();
  const Work work = prepare(after, Work::brief_copy);
  const std::lock_guard lock{recording_};
  held_ = upload;
  holding_.store(Held::upload, std::memory_order_release);
  return count(work);
}

gpu::Stream Stream::open_batch(const Mover& mover, LateFailure& owner) {
  if (holding_.load(std::memory_order_relaxed) == Held::upload) queue_held();
  if (!batch_) batch_ = std::make_unique<Batch>(mover, handle_);
  holding_.store(Held::batch, std::memory_order_release);
  return batch_->entrance(owner);
}

void Stream::release_held_now() {
  const std::lock_guard lock{recording_};
  queue_held();
}

// The flag falls last, so that nobody takes the driver's word for it that the stream is idle.
void Stream::queue_held() {
  const Held held = holding_.load(std::memory_order_relaxed);
  if (held == Held::nothing) return;
  const ScopeExit lower{[this] { holding_.store(Held::nothing, std::memory_order_release); }};
  held == Held::batch ? batch_->send() : queue_upload();
}

void Stream::queue_upload() {
  try {
    const HeardWork heard{held_.listener,
                          {handle_, id_, StreamWork::Kind::held_puts, held_.dst.bytes()}};
    held_.backend->copy(handle_, held_.dst.begin, held_.src, held_.dst.bytes(),
                        gpu::Direction::to_device);
  } catch (const Failure& refusal) {
    // The caller may be any task.
    held_.owner->keep({refusal.status(),
                       fmt::format("an earlier put of {} bytes to GPU {} failed: {}",
                                   held_.dst.bytes(), gpu(), refusal.what()),
                       {}});
  }
}

void Stream::escape(std::uint64_t count) { raise_to(escaped_, count); }

// What the finished work had followed has finished too, and the driver need not be asked.
void Stream::complete(std::uint64_t count) {
  raise_to(completed_, count);
  if (follower_.load(std::memory_order_relaxed) == 0) return;
  std::unique_lock lock{marks_lock_};
  if (follower_ == 0 || follower_ > count) return;
  follower_ = 0;
  const Stamp earlier = followed_;
  lock.unlock();
  earlier.stream->complete(earlier.count);
}

bool Stream::passed(std::uint64_t count) {
  if (known_passed(count)) return true;
  if (kind_ == Kind::recording) return false;
  // A caller's stream may be handed back, and destroyed, at any moment.
  if (kind_ != Kind::callers && marked_.load() < count && end().count == count) {
    release_held();
    if (ordering_.stream_done(handle_)) complete(count);
  } else if (const MarkInUse mark{*this, count}; mark && ordering_.event_done(mark->event)) {
    complete(mark->count);
  }
  return known_passed(count);
}

void Stream::wait(std::uint64_t count, bool is_submitter) {
  if (known_passed(count) || kind_ == Kind::recording) return;
  wait_even_if_refused([&] { wait_once(count, is_submitter); });
}

void Stream::let_go() {
  const std::uint64_t last = end().count;
  try {
    mark(last);
  } catch (const Failure&) {
    ignore_failure([&] { wait(last, /*is_submitter=*/true); });
    complete(last);
    throw;
  }
}

void Stream::wait_once(std::uint64_t count, bool is_submitter) {
  if (is_submitter && marked_.load() < count) {
    // Only the driver's own wait flushes what a kernel has printed.
    const bool is_fresh =
        known_passed(last_kernel_) && (holding_.load(std::memory_order_relaxed) == Held::upload ||
                                       Clock::now() - last_copy_at_ < kFreshFor);
    release_held();
    is_fresh ? ordering_.wait_for_fresh_copies(handle_) : ordering_.wait_stream(handle_);
    complete(end().count);
  } else if (const MarkInUse mark{*this, count}; mark) {
    ordering_.wait_event(mark->event);
    complete(mark->count);
  }
}

void Stream::follow(Stamp earlier) {
  if (earlier.is_only_recorded()) return;
  if (recorder_ != nullptr) return recorder_->follow(earlier);
  release_held();
  if (const MarkInUse mark{*earlier.stream, earlier.count}; mark) {
    ordering_.follow(handle_, mark->event);
    const std::lock_guard lock{marks_lock_};
    followed_ = earlier;
    follower_ = end().count + 1;
  }
}

void Stream::mark(std::uint64_t count) {
  if (marked_.load() >= count || kind_ == Kind::recording) return;
  const std::lock_guard recording{recording_};
  if (marked_.load() >= count) return;
  queue_held();

  // Only this thread adds or removes marks now, so it may read the list without the lock.
  if (marks_.size() >= kMarksBeforePolling && !known_passed(marks_.front().count) &&
      ordering_.event_done(marks_.front().event)) {
    complete(marks_.front().count);
  }
  std::list<Mark> fresh;
  {
    const std::lock_guard lock{marks_lock_};
    if (!marks_.empty() && known_passed(marks_.front().count) && marks_.front().users == 0) {
      fresh.splice(fresh.end(), marks_, marks_.begin());
    }
  }
  if (fresh.empty()) fresh.push_back({ordering_.create_event(gpu())});

  Mark& mark = fresh.front();
  mark.count = end().count;
  ScopeExit discard{[&] { ignore_failure([&] { ordering_.destroy_event(mark.event); }); }};
  ordering_.record(mark.event, handle_);
  discard.dismiss();
  events_recorded_.add();
  const std::lock_guard lock{marks_lock_};
  marks_.splice(marks_.end(), fresh);
  marked_.store(mark.count);
}

}  // namespace apse::impl
