// The part of Timeline that records a graph: a line whose stream is a tape.
#include "runtime/task/timeline.hpp"

namespace apse::impl {

void Timeline::begin_recording(int gpu, Recorder& recorder, gpu::Commands& tape) {
  Stream*& stream = recording_streams_[gpu];
  if (stream == nullptr) stream = &pool_.add_recording_stream(gpu);
  begin_branch(gpu);
  stream->begin_recording(recorder, tape);
  line_->streams[gpu] = stream;
  recorder_ = &recorder;
}

void Timeline::end_recording() {
  line_->streams[here()]->end_recording();
  for (const Stamp unmet : line_->frontier.all()) recorder_->follow(unmet);
  recorder_ = nullptr;
  --frame_;
  --line_;
  verdicts_.end_branch();
}

}  // namespace apse::impl
