#include "runtime/batch/batch.hpp"

#include <algorithm>

#include "base/failure.hpp"
#include "runtime/diag/late_failure.hpp"

namespace apse::impl {
namespace {

/// So that the GPU is not kept idle while a long batch is gathered.
constexpr std::size_t kMostHeldLaunches = 32;

std::uint32_t pattern_of(std::uint32_t word, std::size_t width) {
  return width == 1   ? (word & 0xffU) * 0x01010101U
         : width == 2 ? (word & 0xffffU) * 0x10001U
                      : word;
}

}  // namespace

void Batch::send() {
  if (kinds_.empty()) return;
  try {
    routines_.play(kinds_, tape_, stream_);
  } catch (...) {
    // The caller may be any task.
    const Failure refusal = current_failure();
    owner_->keep({refusal.status(),
                  fmt::format("a batch of {} earlier operation(s) on GPU {} failed: {}",
                              kinds_.size(), stream_.gpu, refusal.what()),
                  {}});
  }
  kinds_.clear();
  if (tape_) tape_->clear();
}

void Batch::queue_copy(gpu::Stream entrance, Address dst, Address src, std::size_t bytes,
                       gpu::Direction direction) {
  if (mover_.queue(entrance, {dst, src, bytes, 0}, direction)) return;
  send();
  backend_.copy(stream_, dst, src, bytes, direction);
}

bool Batch::queue_rows(gpu::Stream /*entrance*/, const gpu::Rows& rows, gpu::Direction direction) {
  send();
  return backend_.copy_rows(stream_, rows, direction);
}

void Batch::queue_fill(gpu::Stream entrance, Range dst, std::uint32_t word, std::size_t width) {
  const Move move{dst.begin, 0, dst.bytes(), pattern_of(word, width)};
  if (mover_.queue(entrance, move, gpu::Direction::on_device)) return;
  send();
  backend_.fill(stream_, dst, word, width);
}

void Batch::queue_launch(gpu::Stream /*entrance*/, const gpu::Launch& launch) {
  const LaunchKind kind{launch};
  const bool can_be_copied = std::ranges::count(launch.args, std::size_t{0}, &apse_arg::bytes) == 0;
  if (!can_be_copied || !routines_.is_proven(kind)) {
    send();
    backend_.launch(stream_, launch);
    if (can_be_copied) routines_.add_proven(kind);
    return;
  }
  if (!tape_) tape_ = std::make_unique<gpu::Tape>(backend_.kind() == APSE_BACKEND_CPU);
  // An early start depends on the grid, so the graph would have to change with that.
  backend_.launch({stream_.gpu, nullptr, tape_.get()},
                  {launch.function, launch.shape, launch.args});
  kinds_.push_back(kind);
  if (kinds_.size() == kMostHeldLaunches) send();
}

}  // namespace apse::impl
