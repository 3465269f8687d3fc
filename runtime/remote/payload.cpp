#include "runtime/remote/payload.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

#include "runtime/task/task.hpp"

namespace apse::impl {

/// Both sides cut a box alike. A few chunks are under way at once: one or two on the GPU's link,
/// and the rest on the network.
class Payload::Chunks {
 public:
  static constexpr std::size_t kDepth = 4;

  /// `first` is where the bytes lie if they need no staging.
  Chunks(const Payload& payload, Address first)
      : payload_{payload},
        first_{first},
        chunk_bytes_{std::clamp(std::bit_floor(payload.bytes_ / 8), 256 * KiB,
                                largest_chunk(payload.task_.job))} {
    Task& task = payload.task_;
    const int gpu = payload.hull_.on_device() ? payload.hull_.space.index : task.near_gpu();
    for (std::size_t chunk = 0; chunk < count(); ++chunk) {
      if (stage(chunk).buffer || !is_staged(chunk)) continue;
      stage(chunk).buffer = task.allocator.buffer(task.pools.staging_near(gpu),
                                                  std::min(chunk_bytes_, std::bit_ceil(bytes())));
    }
  }

  [[nodiscard]] std::size_t count() const { return (bytes() + chunk_bytes_ - 1) / chunk_bytes_; }
  [[nodiscard]] comm::Pending& message(std::size_t chunk) { return stage(chunk).message; }

  /// What the network reads or writes.
  [[nodiscard]] comm::ByteBuffer memory(std::size_t chunk) {
    const Range own = in_place(chunk);
    return {pointer_to(is_staged(chunk) ? stage(chunk).buffer->address() : own.begin), own.bytes()};
  }

  /// Starts the copy between a chunk's buffer and the payload, which is its `end`.
  void start_copy(std::size_t chunk, End end) {
    Stage& at = stage(chunk);
    if (!is_staged(chunk)) return;
    const Located buffer = Located::in(*at.buffer).part(0, memory(chunk).size());
    at.copy = payload_.task_.copier.copy_chunk(payload_.hull_, payload_.box_, end, buffer,
                                               chunk * chunk_bytes_);
    if (at.copy && chunk + 1 < count()) at.copy->request_event(RecordEvent::now);
  }

  void wait_for_copy(std::size_t chunk) {
    if (const std::optional<Stamp> copy = stage(chunk).copy) payload_.task_.timeline.wait(*copy);
  }

 private:
  struct Stage {
    Allocator::Buffer buffer;
    std::optional<Stamp> copy;
    comm::Pending message;
  };

  // Staged chunks move faster when short. An MPI that moves device memory has a high cost for each.
  static std::size_t largest_chunk(const Job& job) {
    return job.all_have_gpu_aware_mpi() ? 4 * MiB : MiB;
  }

  [[nodiscard]] std::size_t bytes() const { return payload_.bytes_; }
  [[nodiscard]] Range in_place(std::size_t chunk) const {
    const std::size_t offset = chunk * chunk_bytes_;
    return Range::of(first_ + offset, std::min(chunk_bytes_, bytes() - offset));
  }
  [[nodiscard]] bool is_staged(std::size_t chunk) const {
    return payload_.needs_staging(in_place(chunk));
  }
  Stage& stage(std::size_t chunk) { return stages_[chunk % kDepth]; }

  const Payload& payload_;
  const Address first_;
  const std::size_t chunk_bytes_;
  std::array<Stage, kDepth> stages_;
};

Payload::Payload(Task& task, const Located& hull, const Box& box, End end)
    : task_{task},
      pool_{hull.block != nullptr ? hull.block->pool : nullptr},
      hull_{hull.range, hull.space, &stand_in_},
      box_{end == End::src ? packing(box, 0) : unpacking(box, 0)},
      bytes_{box.bytes()} {}

Payload::~Payload() {
  ignore_failure([&] { task_.timeline.synchronize(); });
}

// MPI registers or exports the allocation that a buffer begins in, so none may span two slabs.
bool Payload::needs_staging(Range part) const {
  if (box_.rank > 0) return true;
  return hull_.on_device() &&
         !(task_.job.has_gpu_aware_mpi && pool_ != nullptr && pool_->has_slab_around(part));
}

void Payload::append_to(comm::Message& message) {
  message.resize(message.size() + bytes_);
  const Range room = Range::of(address_of(message.data()) + message.size() - bytes_, bytes_);
  task_.copier.copy_box(Located::ordinary(room), hull_, packing(box_, room.begin));
}

void Payload::take_from(comm::ByteView bytes) {
  if (bytes.size() != bytes_) {
    fail(APSE_ERR_COMM, "a message carries {} bytes for a copy of {}", bytes.size(), bytes_);
  }
  const Range given = Range::of(address_of(bytes.data()), bytes.size());
  task_.copier.copy_box(hull_, Located::ordinary(given), unpacking(box_, given.begin));
  task_.timeline.synchronize();
}

void Payload::send(comm::Conversation& to) {
  Chunks chunks{*this, box_.src};
  chunks.start_copy(0, End::src);
  for (std::size_t chunk = 0; chunk < chunks.count(); ++chunk) {
    if (chunk + 1 < chunks.count()) {
      chunks.message(chunk + 1).wait();
      chunks.start_copy(chunk + 1, End::src);
    }
    chunks.wait_for_copy(chunk);
    chunks.message(chunk) = to.start_send(chunks.memory(chunk));
  }
  chunks.message(chunks.count() - 1).wait();
}

void Payload::receive(comm::Conversation& from) {
  Chunks chunks{*this, box_.dst};
  for (std::size_t chunk = 0, asked = 0; chunk < chunks.count(); ++chunk) {
    // The buffer of the chunk before is left to its copy.
    for (; asked < std::min(chunk + Chunks::kDepth - 1, chunks.count()); ++asked) {
      chunks.wait_for_copy(asked);
      chunks.message(asked) = from.start_receive(chunks.memory(asked));
    }
    chunks.message(chunk).wait();
    chunks.start_copy(chunk, End::dst);
  }
  task_.timeline.synchronize();
}

}  // namespace apse::impl
