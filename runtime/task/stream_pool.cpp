#include "runtime/task/stream_pool.hpp"

#include <exception>

#include "base/failure.hpp"

namespace apse::impl {

StreamPool::StreamPool(gpu::Backend& backend, int gpu_count)
    : backend_{backend}, idle_(static_cast<std::size_t>(gpu_count)), by_id_(kMaxStreams) {}

Stream& StreamPool::borrow(int gpu) {
  std::unique_lock lock{mutex_};
  if (auto& idle = idle_[static_cast<std::size_t>(gpu)]; !idle.empty()) {
    Stream& stream = *idle.back();
    idle.pop_back();
    return stream;
  }
  if (next_id_ == kMaxStreams) fail(APSE_ERR_LIMIT, "all {} streams are in use", kMaxStreams);
  const std::uint32_t id = next_id_++;
  lock.unlock();
  auto stream = std::make_unique<Stream>(backend_, gpu, id);
  lock.lock();
  by_id_[id] = all_.emplace_back(std::move(stream)).get();
  return *all_.back();
}

void StreamPool::give_back(Stream& stream) {
  const std::lock_guard lock{mutex_};
  idle_[static_cast<std::size_t>(stream.gpu())].push_back(&stream);
}

Stream* StreamPool::find(std::uint32_t id) const {
  return id < kMaxStreams ? by_id_[id].load() : nullptr;
}

void StreamPool::drain() {
  std::exception_ptr first_fault;
  for (const auto& stream : all_) {
    try {
      stream->wait(stream->end().count, /*is_submitter=*/true);
    } catch (const Failure&) {
      if (!first_fault) first_fault = std::current_exception();
    }
  }
  if (first_fault) std::rethrow_exception(first_fault);
}

}  // namespace apse::impl
