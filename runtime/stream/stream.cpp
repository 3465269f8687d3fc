#include "runtime/stream/stream.hpp"

#include <thread>

#include "base/failure.hpp"
#include "base/first_failure.hpp"
#include "runtime/stream/flush_timer.hpp"
#include "runtime/stream/recorder.hpp"

namespace apse::impl {
namespace {

/// With this many events outstanding, the driver is asked whether the oldest can be reused.
constexpr std::size_t kEventsBeforePolling = 16;
/// A stream that defers now and then stays with the FlushTimer, whose lock all streams share.
constexpr int kPeriodsWatched = 32;
/// No copy is over this soon.
constexpr std::chrono::microseconds kFreshFor{2};

}  // namespace

template <class Use>
void Stream::with_event(std::uint64_t count, Use use) {
  record_event(count);
  std::unique_lock lock{events_lock_};
  if (known_passed(count)) return;
  RecordedEvent& next = *std::ranges::find_if(
      events_, [&](const RecordedEvent& each) { return each.count >= count; });
  ++next.users;
  lock.unlock();
  const ScopeExit release{[&] {
    lock.lock();
    --next.users;
  }};
  use(next);
}

bool Stamp::passed() const {
  if (!known_passed() && !is_only_recorded()) stream->ask_driver(count);
  return known_passed();
}

void Stamp::wait(bool is_submitter, const Yield& yield) const {
  if (known_passed() || is_only_recorded()) return;
  wait_even_if_refused([&] {
    if (!yield) return stream->wait_once(count, is_submitter);
    while (!passed()) yield();
  });
}

Stream::Stream(gpu::Ordering& ordering, Kind kind, int gpu, std::uint32_t id,
               KernelCopies& kernel_copies, FlushTimer& timer)
    : ordering_{ordering},
      timer_{timer},
      handle_{kind == Kind::callers || kind == Kind::recording ? gpu::Stream{gpu}
              : kind == Kind::urgent
                  ? kernel_copies.kernel().backend().create_urgent_stream(
                        gpu, fmt::format("apse {}.urgent", gpu))
                  : ordering.create_stream(gpu, fmt::format("apse {}.{}", gpu, id))},
      id_{id},
      kind_{kind},
      copier_{kind == Kind::host || kind == Kind::recording
                  ? KernelCopier{}
                  : KernelCopier{kernel_copies, gpu, id, kind == Kind::own}},
      deferred_{kernel_copies.kernel(), handle_, id},
      streak_{timer.period() / 10} {}

Stream::~Stream() {
  // The last waits may have passed the driver by, which has yet to flush what kernels printed.
  if (copier_.has_copied()) ignore_failure([&] { ordering_.wait_stream(handle_); });
  for (const RecordedEvent& each : events_)
    ignore_failure([&] { ordering_.destroy_event(each.event); });
  if (kind_ != Kind::callers && kind_ != Kind::recording)
    ignore_failure([&] { ordering_.destroy_stream(handle_); });
}

void Stream::begin_recording(Recorder& recorder, gpu::Commands& list) {
  recorder_ = &recorder;
  handle_.capture = &list;
}

void Stream::end_recording() {
  flush();
  complete(end().count);
  recorder_ = nullptr;
}

void Stream::detach() {
  const Stamp last = end();
  try {
    record_event(last.count);
  } catch (const Failure&) {
    ignore_failure([&] { last.wait(/*is_submitter=*/true); });
    complete(last.count);
    throw;
  }
}

void Stream::note_deferred() noexcept {
  const bool had_deferred = has_deferred_.load(std::memory_order_relaxed);
  has_deferred_.store(!deferred_.empty(), std::memory_order_release);
  if (had_deferred || deferred_.empty() || kind_ == Kind::recording) return;
  list_age_ = 0;
  try {
    if (!is_timed_) timer_.watch(*this);
    is_timed_ = true;
  } catch (const std::exception&) {
    flush_locked();
  }
}

// The flag falls last, so that nobody takes the driver's word for it that the stream is idle.
void Stream::flush_locked() noexcept {
  deferred_.flush();
  has_deferred_.store(false, std::memory_order_release);
}

bool Stream::flush_unless_recurring() {
  const std::lock_guard lock{order_mutex_};
  const bool may_wait = streak_.add({deferred_.launches(), end().count, completed_.load()});
  if (!may_wait) flush_locked();
  streak_.note_return();
  return may_wait;
}

bool Stream::flush_if_stale() {
  const std::unique_lock lock{order_mutex_, std::try_to_lock};
  if (!lock || list_age_++ == 0) return false;
  flush_locked();
  is_timed_ = list_age_ < kPeriodsWatched;
  return !is_timed_;
}

// What the finished work had followed has finished too, and the driver need not be asked.
void Stream::complete(std::uint64_t count) {
  raise_to(completed_, count);
  if (follower_.load(std::memory_order_relaxed) == 0) return;
  std::unique_lock lock{events_lock_};
  if (follower_ == 0 || follower_ > count) return;
  follower_ = 0;
  const Stamp earlier = followed_;
  lock.unlock();
  earlier.stream->complete(earlier.count);
}

void Stream::ask_driver(std::uint64_t count) {
  if (copier_.has_signalled(count)) return complete(count);
  // A caller's stream may be handed back, and destroyed, at any moment.
  if (kind_ != Kind::callers && recorded_.load() < count && end().count == count) {
    flush();
    if (ordering_.stream_done(handle_)) complete(count);
    return;
  }
  with_event(count, [this](const RecordedEvent& next) {
    if (ordering_.event_done(next.event)) complete(next.count);
  });
}

// A prompt copy has no event, and one that was recorded now would wait for later work too. After a
// fault no signal comes, and the query throws.
bool Stream::wait_for_signal(std::uint64_t count) {
  while (!copier_.signals_soon(count)) {
    if (!copier_.is_prompt(count)) return false;
    if (ordering_.stream_done(handle_)) break;
    std::this_thread::yield();
  }
  complete(count);
  return true;
}

void Stream::wait_once(std::uint64_t count, bool is_submitter) {
  if (wait_for_signal(count)) return;
  if (is_submitter && recorded_.load() < count) {
    // Only the driver's own wait flushes what a kernel has printed.
    const bool is_fresh =
        known_passed(last_kernel_) && (has_deferred_ || Clock::now() - last_copy_at_ < kFreshFor);
    flush();
    is_fresh ? ordering_.wait_for_fresh_copies(handle_) : ordering_.wait_stream(handle_);
    copier_.note_wait_in_driver(/*has_flushed_output=*/!is_fresh);
    return complete(end().count);
  }
  with_event(count, [this](const RecordedEvent& next) {
    ordering_.wait_event(next.event);
    complete(next.count);
  });
}

void Stream::follow(Stamp earlier) {
  if (earlier.is_only_recorded()) return;
  if (earlier.is_of_host()) return earlier.wait();  // A GPU cannot.
  if (recorder_ != nullptr) return recorder_->follow(earlier);
  Stream& other = *earlier.stream;
  if (other.copier_.is_prompt(earlier.count) && other.wait_for_signal(earlier.count)) return;
  flush();
  earlier.stream->with_event(earlier.count, [&](const RecordedEvent& next) {
    ordering_.follow(handle_, next.event);
    const std::lock_guard lock{events_lock_};
    followed_ = earlier;
    follower_ = end().count + 1;
  });
}

void Stream::record_event(std::uint64_t count) {
  if (recorded_.load() >= count || kind_ == Kind::recording) return;
  const std::lock_guard in_order{order_mutex_};
  if (recorded_.load() >= count) return;
  flush_locked();

  // Only this thread adds or removes events now, so it may read the list without the lock.
  if (events_.size() >= kEventsBeforePolling && !known_passed(events_.front().count) &&
      ordering_.event_done(events_.front().event)) {
    complete(events_.front().count);
  }
  std::list<RecordedEvent> fresh;
  {
    const std::lock_guard lock{events_lock_};
    if (!events_.empty() && known_passed(events_.front().count) && events_.front().users == 0) {
      fresh.splice(fresh.end(), events_, events_.begin());
    }
  }
  if (fresh.empty()) fresh.push_back({ordering_.create_event(gpu())});

  RecordedEvent& latest = fresh.front();
  latest.count = end().count;
  ScopeExit discard{[&] { ignore_failure([&] { ordering_.destroy_event(latest.event); }); }};
  ordering_.record(latest.event, handle_);
  discard.dismiss();
  events_recorded_.add();

  const std::lock_guard lock{events_lock_};
  events_.splice(events_.end(), fresh);
  recorded_.store(latest.count);
}

}  // namespace apse::impl
