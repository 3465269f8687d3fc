#include "runtime/stream/deferred_commands.hpp"

#include <algorithm>

#include "runtime/stream/async_status.hpp"

namespace apse::impl {
namespace {

constexpr std::size_t kMostLaunchesInSteps = 256;

std::uint32_t pattern_of(std::uint32_t word, std::size_t width) {
  return width == 1   ? (word & 0xffU) * 0x01010101U
         : width == 2 ? (word & 0xffffU) * 0x10001U
                      : word;
}

}  // namespace

gpu::CommandList& DeferredCommands::list() {
  if (!list_) list_ = std::make_unique<gpu::CommandList>(backend_.kind() == APSE_BACKEND_CPU);
  return *list_;
}

void DeferredCommands::add_upload(Submitter submitter, Range dst, Address src) {
  submitter_ = submitter;
  list().add(stream_,
             gpu::CommandList::Copy{{dst.begin, dst.bytes(), src, dst.bytes(), dst.bytes(), 1},
                                    gpu::Direction::to_device});
}

void DeferredCommands::flush() noexcept {
  if (empty()) return;
  const gpu::Rows* const put = upload();
  try {
    if (submitter_.listener != nullptr) {
      play_timed();
    } else if (kinds_.size() > 1) {
      graphs_.launch(kinds_, list_, stream_);
    } else {
      player_.play(*list_, stream_);
    }
  } catch (...) {
    submitter_.status->fail_with_current_exception([&] {
      return put != nullptr
                 ? fmt::format("an earlier put of {} bytes to GPU {}", put->width, stream_.gpu)
                 : fmt::format("a batch of {} earlier operation(s) on GPU {}", kinds_.size(),
                               stream_.gpu);
    });
  }
  kinds_.clear();
  labels_.clear();
  if (list_) list_->clear();
}

// One by one, since a graph would hide when each of them ran.
void DeferredCommands::play_timed() {
  if (const gpu::Rows* const put = upload())
    labels_.push_back(submitter_.listener->label_small_puts(put->width));
  for (std::size_t i = 0; i < labels_.size(); ++i) {
    const TimedWork timed{submitter_.listener, {stream_, stream_id_, false, &labels_[i]}};
    gpu::CommandList::play(list_->commands()[i], backend_, stream_);
  }
}

TimedWork DeferredCommands::bypass() {
  flush();
  return {submitter_.listener, {stream_, stream_id_, is_kernel_}};
}

void DeferredCommands::queue_copy(gpu::Stream capture, Address dst, Address src, std::size_t bytes,
                                  gpu::Direction direction) {
  if (copy_kernel_.queue(capture, {dst, src, bytes, 0}, direction)) return;
  const TimedWork timed = bypass();
  backend_.copy(stream_, dst, src, bytes, direction);
}

bool DeferredCommands::queue_rows(gpu::Stream /*capture*/, const gpu::Rows& rows,
                                  gpu::Direction direction) {
  const TimedWork timed = bypass();
  return backend_.copy_rows(stream_, rows, direction);
}

void DeferredCommands::queue_fill(gpu::Stream capture, Range dst, std::uint32_t word,
                                  std::size_t width) {
  const CopyArguments fill{dst.begin, 0, dst.bytes(), pattern_of(word, width)};
  if (copy_kernel_.queue(capture, fill, gpu::Direction::on_device)) return;
  const TimedWork timed = bypass();
  backend_.fill(stream_, dst, word, width);
}

// The first launch of a kind is not deferred, so that an illegal shape is an error of its call. One
// of a step always is, as the others would wait for it.
void DeferredCommands::queue_launch(gpu::Stream capture, const gpu::Launch& launch) {
  const LaunchKind kind{capture, launch};
  const bool can_be_copied = launch.can_be_copied();
  if ((!graphs_.was_accepted(kind) || !can_be_copied) && capture.step == gpu::Step::none) {
    const TimedWork timed = bypass();
    backend_.launch(stream_, launch);
    if (can_be_copied) graphs_.note_accepted(kind);
    return;
  }

  if (upload() != nullptr) flush();
  kinds_.reserve(kMostDeferredLaunches);
  WorkLabel label;
  if (submitter_.listener != nullptr) {
    labels_.reserve(kMostDeferredLaunches);
    label = submitter_.listener->label_work(is_kernel_);
  }
  // An early start depends on the grid, so the graph would have to change with that.
  list().launch({.gpu = capture.gpu, .step = capture.step},
                {launch.function, launch.shape, launch.args});
  kinds_.push_back(kind);
  if (submitter_.listener != nullptr) labels_.push_back(std::move(label));
  // The rest of a step would have to wait for what is flushed.
  if (kinds_.size() >=
      (capture.step == gpu::Step::beside ? kMostLaunchesInSteps : kMostDeferredLaunches))
    flush();
}

}  // namespace apse::impl
