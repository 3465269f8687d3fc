#include "runtime/task/timeline.hpp"

#include <apse/task.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <utility>

#include "base/failure.hpp"
#include "base/first_failure.hpp"
#include "base/scope_exit.hpp"

namespace apse::impl {
namespace {

/// The entry above `top`, made if the stack has never been this deep.
template <class Entry, class... Args>
Entry* above(std::vector<Entry>& stack, Entry* top, Args... args) {
  return top == &stack.back() ? &stack.emplace_back(args...) : top + 1;
}

/// What this throws breaks the host stream for good, which is right only for a fault.
void wait_in_background(Stamp stamp) {
  try {
    stamp.stream->wait(stamp.count, /*is_submitter=*/false);
  } catch (const Failure&) {
    if (!stamp.known_passed()) throw;
  }
}

}  // namespace

Timeline::Timeline(StreamPool& pool, int gpu_count)
    : pool_{pool},
      gpu_count_{gpu_count},
      frames_(1),
      lines_(1, Line{gpu_count}),
      frame_{frames_.data()},
      line_{lines_.data()},
      spare_{gpu_count} {}

void Timeline::start_as_child_of(const Timeline& parent) {
  frame_->sublocale = parent.here();
  line_->frontier.add(parent.line_->frontier.all());
  kernels_ = parent.kernels_;
}

void Timeline::publish() {
  expect_not_recording("a new task");
  send_batches();
  line_->frontier.forget_passed();
  for (const Stamp stamp : line_->frontier.all()) publish(stamp);
}

void Timeline::publish(Stamp stamp) const {
  stamp.stream->release_held();
  stamp.stream->escape(stamp.count);
  // The application gives no notice before it queues more.
  if (needs_care_) stamp.stream->mark(stamp.count);
}

void Timeline::yield_with(Yield yield) {
  yield_ = [this, yield = std::move(yield)] {
    is_yielding_ = needs_care_ = true;
    yield();
    is_yielding_ = false;
    update_care();
  };
}

void Timeline::end_batch() {
  if (batches_ == 0) fail(APSE_ERR_STATE, "the task has not begun a batch");
  if (batches_ == 1) send_batches();
  --batches_;
}

void Timeline::send_batches() const {
  if (batches_ == 0) return;
  for (Stream* const stream : borrowed_) stream->release_held();
}

void Timeline::finish() {
  // If a wait fails, nothing may stay held on a stream that goes to another task.
  send_batches();
  batches_ = 0;
  const ScopeExit reset{[this] {
    for (Stream* const stream : borrowed_) pool_.give_back(*stream);
    borrowed_.clear();
    for (auto& spare : spare_) spare.clear();
    frame_ = frames_.data();
    frame_->sublocale = APSE_HOST;
    frame_->branches.clear();
    line_ = lines_.data();
    line_->frontier.clear();
    line_->has_work = false;
    std::fill(line_->streams.begin(), line_->streams.end(), nullptr);
    kernels_.clear();
    handed_back_.clear();
    yield_ = nullptr;
  }};
  count_foreign_work();
  FirstFailure failure;
  for (Line& line : lines_) failure.attempt([&] { release_streams(line); });
  failure.attempt([&] { wait_for_own_work(); });
  if (line_->has_work) failure.attempt([&] { wait_for_line(); });
  failure.rethrow();
}

std::vector<Stamp> Timeline::wrap_up() {
  count_foreign_work();
  for (Line& line : lines_) release_streams(line);
  StampSet work = handed_back_;
  work.add(line_->frontier.all());
  for (Stream* const stream : borrowed_) work.add(stream->end());
  return {work.all().begin(), work.all().end()};
}

void Timeline::push_frame(int sublocale, bool opens_line) {
  expect_not_recording("an `on`, a branch or a non-blocking operation");
  if (frame_ - frames_.data() == APSE_MAX_NESTING) {
    fail(APSE_ERR_LIMIT, "the task is nested {} deep, which is the limit", APSE_MAX_NESTING);
  }
  frame_ = above(frames_, frame_);
  frame_->sublocale = sublocale;
  frame_->opens_line = opens_line;
  frame_->branches.clear();
}

void Timeline::expect_innermost(bool is_branch) const {
  expect_not_recording("the end of an `on` or a branch");
  if (!is_nested()) {
    fail(APSE_ERR_STATE, "the task has not {}", is_branch ? "begun a branch" : "entered a place");
  }
  if (frame_->opens_line != is_branch) {
    fail(APSE_ERR_STATE, "the innermost {} must be closed first",
         is_branch ? "apse_enter" : "apse_branch_begin");
  }
}

void Timeline::enter(int sublocale) { push_frame(sublocale, /*opens_line=*/false); }

void Timeline::leave() {
  expect_innermost(/*is_branch=*/false);
  Frame& left = *frame_--;
  // If a wait fails, what it did not join is left to the enclosing frame.
  const ScopeExit hand_over{[&] { frame_->branches.add(left.branches.all()); }};
  FirstFailure failure;
  if (line_->has_work) failure.attempt([&] { wait_for_line(); });
  failure.attempt([&] { wait_for(left.branches); });
  failure.rethrow();
}

void Timeline::begin_branch(int sublocale) {
  push_frame(sublocale, /*opens_line=*/true);
  line_ = above(lines_, line_, gpu_count_);
  Line& parent = line_[-1];
  parent.frontier.forget_passed();
  line_->frontier = parent.frontier;
  std::fill(line_->streams.begin(), line_->streams.end(), nullptr);
  line_->has_work = false;
  verdicts_.begin_branch();
}

void Timeline::begin_step(int sublocale, std::optional<Stamp> last) {
  if (last && last->is_of_host()) wait(*last);
  begin_branch(sublocale);
  verdicts_.hand_over_branch();
  if (!last) return;
  follow_event(*last);
  if (*last == last->stream->end() && std::erase(spare_[sublocale], last->stream) > 0) {
    last->stream->withdraw_offer();
    line_->streams[sublocale] = last->stream;
  }
}

std::optional<Stamp> Timeline::end_branch() {
  expect_innermost(/*is_branch=*/true);
  line_->frontier.add(frame_->branches.all());
  const ScopeExit close{[this] {
    --frame_;
    frame_->branches.add(line_->frontier.all());
    for (Stream* const stream : line_->streams) {
      if (stream != nullptr) spare_[stream->gpu()].push_back(stream);
    }
    --line_;
    verdicts_.end_branch();
  }};
  try {
    return offer_frontier();
  } catch (const Failure&) {
    // There is no event by which to tell when the branch has let go of what it borrows.
    ignore_failure([&] { wait_for_line(); });
    throw;
  }
}

std::optional<Stamp> Timeline::offer_frontier() {
  if (needs_care_) release_streams(*line_);
  const std::optional<Stamp> end = gather_frontier();
  if (!end) return end;
  Stream& stream = *end->stream;
  if (line_->streams[stream.gpu()] == &stream && *end == stream.end()) {
    stream.release_held();
    stream.offer();
  } else {
    publish(*end);
  }
  return end;
}

void Timeline::return_to(std::size_t depth) {
  while (this->depth() > depth) frame_->opens_line ? static_cast<void>(end_branch()) : leave();
}

Stamp Timeline::submit_to_host(std::span<const Stamp> also_after, std::function<void()> work) {
  line_->frontier.add(also_after);
  publish();
  const std::span after = line_->frontier.all();
  auto operation = [earlier = std::vector(after.begin(), after.end()), work = std::move(work)] {
    for (const Stamp stamp : earlier) wait_in_background(stamp);
    work();
  };
  return advance(stream(APSE_HOST).submit({}, Work::copy, [&](gpu::Stream queue) {
    gpu::cpu::queue_of(queue).push(std::move(operation));
  }));
}

void Timeline::follow_event(Stamp stamp) {
  follow(stamp);
  line_->has_work = true;
  note_kernel(stamp, now());
}

void Timeline::note_kernel(Stamp stamp, Tick launched) {
  for (Kernel& kernel : kernels_) {
    if (kernel.stamp.stream != stamp.stream) continue;
    kernel = {{stamp.stream, std::max(kernel.stamp.count, stamp.count)}, launched};
    return;
  }
  kernels_.push_back({stamp, launched});
}

std::span<const Stamp> Timeline::find_kernels_since(Tick time) {
  std::erase_if(kernels_, [](const Kernel& kernel) { return kernel.stamp.known_passed(); });
  recent_kernels_.clear();
  for (const Kernel& kernel : kernels_) {
    if (kernel.launched > time) recent_kernels_.add(kernel.stamp);
  }
  return recent_kernels_.all();
}

std::optional<int> Timeline::busy_gpu() const {
  if (recorder_ != nullptr) return here();
  for (const Stamp stamp : line_->frontier.all()) {
    if (!stamp.stream->passed(stamp.count)) return stamp.stream->gpu();
  }
  return std::nullopt;
}

std::optional<Stamp> Timeline::record() {
  expect_not_recording("an event");
  const std::optional<Stamp> stamp = gather_frontier();
  if (stamp) publish(*stamp);
  return stamp;
}

std::optional<Stamp> Timeline::gather_frontier() {
  line_->frontier.forget_passed();
  if (line_->frontier.empty()) return std::nullopt;
  const std::span stamps = line_->frontier.all();
  Stamp stamp = stamps.front();
  // An empty operation gathers several stamps into one.
  if (stamps.size() > 1) {
    stamp = std::ranges::any_of(stamps, &Stamp::is_of_host)
                ? submit_to_host({}, [] {})
                : submit(stamp.stream->gpu(), Work::copy, [](gpu::Stream /*unused*/) {});
  }
  return stamp;
}

void Timeline::wait(Stamp stamp) const {
  if (stamp.known_passed()) return;
  if (stamp.is_only_recorded()) {
    if (stamp.stream == recording_streams_[stamp.stream->gpu()])
      expect_not_recording("a wait for a recorded copy");
    return;
  }
  send_batches();
  const Heard waiting = watch_.wait_at(stamp.stream->gpu());
  if (yield_) {
    return wait_even_if_refused([&] {
      while (!stamp.stream->passed(stamp.count)) yield_();
    });
  }
  const bool is_ours =
      std::find(borrowed_.begin(), borrowed_.end(), stamp.stream) != borrowed_.end();
  stamp.stream->wait(stamp.count, is_ours);
}

void Timeline::wait_for(StampSet& stamps) const {
  FirstFailure failure;
  for (const Stamp stamp : stamps.all()) failure.attempt([&] { wait(stamp); });
  failure.rethrow();
  stamps.clear();
}

void Timeline::wait_for_line() {
  expect_not_recording("a wait, a result for the host, or work on the host");
  wait_for(line_->frontier);
  line_->has_work = false;
}

void Timeline::fence() {
  FirstFailure failure;
  failure.attempt([&] { wait_for_line(); });
  for (Frame* frame = frame_;; --frame) {
    failure.attempt([&] { wait_for(frame->branches); });
    if (frame->opens_line) return failure.rethrow();
  }
}

void Timeline::wait_for_own_work() {
  FirstFailure failure;
  for (Stream* const stream : borrowed_) failure.attempt([&] { wait(stream->end()); });
  for (const Line& line : lines_) {
    for (Stream* const stream : line.exposed) failure.attempt([&] { wait(stream->end()); });
  }
  failure.attempt([&] { wait_for(handed_back_); });
  failure.rethrow();
}

Stream& Timeline::take_stream(int sublocale) {
  expect_not_recording("work on a second GPU");
  Stream& stream = line_ == lines_.data()
                       ? *borrowed_.emplace_back(&pool_.borrow(sublocale))
                       : take_branch_stream(sublocale, APSE_MAX_INDEPENDENT_BRANCHES);
  line_->streams[sublocale] = &stream;
  return stream;
}

// A branch must not wait for another, so it wants a stream with nothing on it. A few brief copies
// are worth queueing behind, though: they share the link anyway, and changing streams costs the
// driver more. The latest such stream is the warmest.
Stream& Timeline::take_branch_stream(int sublocale, std::size_t most_independent) {
  auto& spare = spare_[sublocale];
  const auto latest =
      std::find_if(spare.rbegin(), spare.rend(), std::mem_fn(&Stream::is_nearly_idle));
  auto chosen = latest != spare.rend() ? std::prev(latest.base()) : spare.end();
  if (chosen == spare.end()) {
    chosen = std::find_if(spare.begin(), spare.end(),
                          [](Stream* stream) { return stream->passed(stream->end().count); });
  }
  if (chosen == spare.end()) {
    if (spare.size() < most_independent) {
      return *borrowed_.emplace_back(&pool_.borrow(sublocale));
    }
    chosen = spare.begin();
  }
  Stream& stream = **chosen;
  spare.erase(chosen);
  return stream;
}

}  // namespace apse::impl
