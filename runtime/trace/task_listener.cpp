#include "runtime/trace/task_listener.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <utility>

#include "base/failure.hpp"
#include "base/text.hpp"
#include "runtime/task/task_handle.hpp"
#include "runtime/trace/counters.hpp"
#include "runtime/trace/json.hpp"

namespace apse::impl {
namespace {

/// Builds the label of an event. Names and values are JSON.
class EventLabel {
 public:
  EventLabel(std::string_view name, std::string_view category, const SourceLine* line) {
    text_.reserve(256);
    text_.append(R"(,"name":)").append(name).append(R"(,"cat":")").append(category);
    text_.append(R"(","args":{)");
    if (line != nullptr) with("line", line->json);
  }

  EventLabel& with(std::string_view key, std::string_view value) {
    text_.append(text_.back() == '{' ? "\"" : ",\"").append(key).append("\":").append(value);
    return *this;
  }

  /// `side` is that of an arrow, "out" or "in", unless the arrow is 0.
  std::string take(std::uint64_t arrow = 0, const char* side = "") {
    text_ += '}';
    if (arrow != 0) text_ += fmt::format(R"(,"bind_id":"{:#x}","flow_{}":true)", arrow, side);
    return std::move(text_);
  }

 private:
  std::string text_;
};

}  // namespace

TaskListener::TaskListener(const Readers& readers)
    : readers_{readers},
      track_{readers.tracer != nullptr ? &readers.tracer->new_task_track() : nullptr} {}

void TaskListener::begin_call(const char* name, const void* caller) {
  if (caller == nullptr) return push(name, "runtime", current_line());
  const SourceLine* line = given_line_;
  if (line == nullptr && readers_.lines != nullptr) {
    line = readers_.lines->of_caller(caller);
  }
  if (readers_.has_summary) hints_.note_call(line);
  push(name, "call", line);
}

void TaskListener::begin_wait(int sublocale) {
  if (readers_.has_summary && sublocale != APSE_HOST) hints_.note_wait_for_gpu(current_line());
  push("wait for " + sublocale_text(sublocale), "wait", current_line());
}

void TaskListener::push(std::string name, const char* category, const SourceLine* line) {
  Frame& frame = frames_.emplace_back(Frame{std::move(name), category, line});
  frame.in_profiler = begin_in_profiler(frame.name.c_str());
  if (track_ == nullptr) return;
  frame.exceptions = std::uncaught_exceptions();
  frame.start = tick();
  frame.local_start = Clock::now();
}

void TaskListener::end_call_or_wait() noexcept {
  const Frame frame = std::move(frames_.back());
  frames_.pop_back();
  if (readers_.has_profiler) gpu::nvtx::end_range(frame.in_profiler);
  if (track_ == nullptr) return;
  const Tracer::Time end = tick();
  ignore_failure([&] {
    EventLabel label{json_string(frame.name), frame.category, frame.line};
    if (!frame.kernel.empty()) label.with("kernel", frame.kernel);
    if (frame.route) label.with("route", json_string(route_text(*frame.route)));
    if (frame.bytes > 0) label.with("bytes", std::to_string(frame.bytes));
    if (std::uncaught_exceptions() > frame.exceptions) label.with("failed", "true");
    track_->span(frame.start, end, label.take(frame.arrow, "out"));
  });
}

void TaskListener::note_launch(int sublocale, std::string_view kernel) {
  if (readers_.has_summary && sublocale != APSE_HOST) hints_.note_launch_on_gpu();
  if (track_ != nullptr && !frames_.empty()) frames_.back().kernel = json_string(kernel);
}

void TaskListener::note_copy(apse_route route, std::size_t bytes) {
  if (readers_.has_summary) hints_.note_copy(current_line(), route, bytes);
  if (frames_.empty()) return;
  frames_.back().route = route;
  frames_.back().bytes = bytes;
}

void TaskListener::note_pool_miss(std::size_t bytes) {
  if (readers_.has_summary) hints_.note_pool_miss(current_line(), bytes);
  frames_.back().bytes = bytes;
}

void TaskListener::note_requests(std::size_t waited, std::size_t posted) {
  if (readers_.has_summary) hints_.note_requests(current_line(), waited, posted);
}

gpu::Event TaskListener::begin_work(const StreamWork& work) {
  return track_ != nullptr ? readers_.tracer->begin_work(work) : gpu::Event{};
}

void TaskListener::end_work(const StreamWork& work, gpu::Event start) noexcept {
  if (track_ == nullptr) return;
  ignore_failure([&] {
    if (work.deferred != nullptr) return readers_.tracer->end_work(work, start, *work.deferred);
    const bool has_failed =
        !frames_.empty() && std::uncaught_exceptions() > frames_.back().exceptions;
    has_failed ? readers_.tracer->drop_work(work, start)
               : readers_.tracer->end_work(work, start, label_work(work.is_kernel));
  });
}

WorkLabel TaskListener::label_small_puts(std::size_t bytes) const {
  return {
      EventLabel{R"("small puts")", "copy", nullptr}.with("bytes", std::to_string(bytes)).take(),
      {}};
}

WorkLabel TaskListener::label_work(bool is_kernel) {
  if (frames_.empty()) return {EventLabel{R"("for another locale")", "work", nullptr}.take(), {}};
  Frame& call = frames_.back();
  if (call.arrow == 0) call.arrow = readers_.tracer->new_arrow();
  const bool is_launch = is_kernel && !call.kernel.empty();
  EventLabel label = call.route
                         ? EventLabel{json_string(route_text(*call.route)), "copy", call.line}
                     : is_launch ? EventLabel{call.kernel, "kernel", call.line}
                                 : EventLabel{json_string(call.name), "work", call.line};
  if (call.route) label.with("call_bytes", std::to_string(call.bytes));
  return {label.take(call.arrow, "in"), call.local_start};
}

void TaskListener::begin_range(const char* name, const char* file, int line) {
  if (track_ != nullptr) {
    const SourceLine* const where =
        file != nullptr ? readers_.lines->named(file, line) : given_line_;
    track_->open(tick(), EventLabel{json_string(name), "range", where}.take());
  }
  ranges_.push_back(begin_in_profiler(name));
}

void TaskListener::end_range() noexcept {
  if (readers_.has_profiler) gpu::nvtx::end_range(ranges_.back());
  ranges_.pop_back();
  if (track_ != nullptr) ignore_failure([&] { track_->close(tick()); });
}

void TaskListener::name_stream(gpu::Stream stream, std::uint32_t id, const char* name) {
  if (readers_.streams_are_cuda) gpu::nvtx::name_stream(stream.handle, name);
  if (track_ != nullptr) readers_.tracer->name_stream(stream.gpu, id, name);
}

void TaskListener::set_line(const char* file, int line) {
  if (readers_.lines != nullptr) given_line_ = readers_.lines->named(file, line);
}

const SourceLine* TaskListener::current_line() const {
  return frames_.empty() ? given_line_ : frames_.back().line;
}

gpu::nvtx::Range TaskListener::begin_in_profiler(const char* name) const {
  if (!readers_.has_profiler) return {};
  return gpu::nvtx::begin_range(name, /*may_change_threads=*/apse_task::attached() != nullptr);
}

// The job's clock may be set back a little, which must not disturb the nesting.
Tracer::Time TaskListener::tick() {
  return last_tick_ = std::max(readers_.tracer->now(), last_tick_ + Tracer::Time{2});
}

}  // namespace apse::impl
