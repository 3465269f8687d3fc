#include "runtime/trace/gpu_timer.hpp"

#include <algorithm>
#include <utility>

#include "base/failure.hpp"

namespace apse::impl {
namespace {

constexpr std::size_t kMostFreshOperations = 1 << 14;
/// The host's and the GPU's clocks drift apart by less than one part in this many.
constexpr int kDrift = 10'000;
constexpr int kAnchorTries = 3;
constexpr std::chrono::milliseconds kAnchorTimeout{2};

}  // namespace

GpuTimer::~GpuTimer() {
  for (const gpu::Event event : all_events_)
    ignore_failure([&] { ordering_.destroy_event(event); });
  if (idle_stream_) ignore_failure([&] { ordering_.destroy_stream(*idle_stream_); });
}

gpu::Event GpuTimer::mark(gpu::Stream stream) {
  std::unique_lock lock{mutex_};
  if (spare_events_.empty()) {
    lock.unlock();
    const gpu::Event created = ordering_.create_timed_event(gpu_);
    lock.lock();
    spare_events_.push_back(all_events_.emplace_back(created));
  }
  const gpu::Event event = spare_events_.back();
  spare_events_.pop_back();
  lock.unlock();
  ordering_.record(event, stream);
  return event;
}

void GpuTimer::discard(gpu::Event event) {
  const std::lock_guard lock{mutex_};
  spare_events_.push_back(event);
}

bool GpuTimer::add(Operation operation) {
  const std::lock_guard lock{mutex_};
  fresh_.push_back(std::move(operation));
  return fresh_.size() >= kMostFreshOperations;
}

bool GpuTimer::collect(const Report& report) {
  const std::lock_guard collecting{collecting_};
  std::unique_lock lock{mutex_};
  std::vector<Operation> taken = std::exchange(fresh_, {});
  lock.unlock();
  for (Operation& each : taken) by_stream_[each.stream_id].push_back(std::move(each));
  if (by_stream_.empty()) return true;

  renew_anchor();
  if (!anchor_ || !ordering_.event_done(anchor_->event)) return false;
  for (auto& [id, queued] : by_stream_) {
    if (queued.empty()) continue;  // An earlier call has failed before it could erase this.
    const bool are_all_done = ordering_.event_done(queued.back().end);
    while (!queued.empty() && (are_all_done || ordering_.event_done(queued.front().end))) {
      const Operation& done = queued.front();
      const Clock::time_point start =
          anchor_->time + ordering_.time_between(anchor_->event, done.start);
      report(done, std::max(start, done.not_before), ordering_.time_between(done.start, done.end));
      discard(done.start);
      discard(done.end);
      queued.pop_front();
    }
  }
  std::erase_if(by_stream_, [](const auto& entry) { return entry.second.empty(); });
  return by_stream_.empty();
}

// A driver gives times as floats, so the anchor must be recent as well as tight.
void GpuTimer::renew_anchor() {
  if (!idle_stream_) idle_stream_ = ordering_.create_stream(gpu_, "apse clock");
  // It may share a hardware queue with a busy stream.
  for (int tries = 0; tries < kAnchorTries && ordering_.stream_done(*idle_stream_); ++tries) {
    const Clock::time_point before = Clock::now();
    gpu::Event event = mark(*idle_stream_);
    const bool has_happened = poll_for(kAnchorTimeout, [&] { return ordering_.event_done(event); });
    const Clock::time_point after = Clock::now();
    if (!anchor_) {
      // On a card that other processes keep busy none may ever be prompt, so a late one must do.
      anchor_ = {event, after, has_happened ? after - before : Clock::duration::max() / 2};
      continue;
    }
    if (has_happened && after - before < anchor_->doubt + (after - anchor_->time) / kDrift) {
      event = std::exchange(*anchor_, {event, after, after - before}).event;
    }
    discard(event);
  }
}

}  // namespace apse::impl
