// The part of Timeline that deals with streams which the application can reach.
#include <algorithm>
#include <utility>

#include "base/failure.hpp"
#include "base/first_failure.hpp"
#include "base/scope_exit.hpp"
#include "runtime/task/timeline.hpp"

namespace apse::impl {

void* Timeline::expose_stream(int gpu) {
  expect_not_recording("a native stream");
  // An empty operation puts the stream behind the line.
  Stream& stream = *submit_now(gpu, Work::kernel, [](gpu::Stream /*unused*/) {}).stream;
  if (std::ranges::count(line_->exposed, &stream) == 0) line_->exposed.push_back(&stream);
  needs_care_ = true;
  return stream.native();
}

void Timeline::use_stream(gpu::Stream callers) {
  expect_not_recording("a native stream");
  Stream& stream = pool_.borrow_for(callers);
  release_stream(callers.gpu);
  line_->set_aside[callers.gpu] = std::exchange(line_->streams[callers.gpu], &stream);
  line_->exposed.push_back(&stream);
  expose_stream(callers.gpu);
}

void Timeline::release_stream(int gpu) {
  Stream* const stream = line_->streams[gpu];
  if (std::ranges::count(line_->exposed, stream) > 0) release_stream(*line_, *stream);
}

void Timeline::release_stream(Line& line, Stream& stream) {
  std::erase(line.exposed, &stream);
  update_care();
  if (stream.kind() != Stream::Kind::callers) return;
  line.streams[stream.gpu()] = line.set_aside[stream.gpu()];
  const ScopeExit give_back{[&] { pool_.give_back(stream); }};
  stream.let_go();
  handed_back_.forget_passed();
  handed_back_.add(stream.end());
}

void Timeline::release_streams(Line& line) {
  FirstFailure failure;
  while (!line.exposed.empty())
    failure.attempt([&] { release_stream(line, *line.exposed.back()); });
  failure.rethrow();
}

void Timeline::take_care() {
  if (is_yielding_) fail(APSE_ERR_STATE, "the task is inside a wait, and has only yielded");
  count_foreign_work();
}

void Timeline::update_care() {
  needs_care_ = std::ranges::any_of(lines_, [](const Line& line) { return !line.exposed.empty(); });
}

// The application can queue work only between its calls, so counting it as each begins is enough.
void Timeline::count_foreign_work() {
  for (Line& line : lines_) {
    for (Stream* const stream : line.exposed) {
      const Stamp stamp = stream->count_foreign_work();
      line.frontier.add(stamp);
      line.has_work = true;
      note_kernel(stamp, pool_.tick());
    }
  }
}

}  // namespace apse::impl
