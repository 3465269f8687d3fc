#include "runtime/batch/mover.hpp"

#include <algorithm>
#include <cstring>
#include <span>

#include "base/embed.hpp"

#ifdef APSE_MOVER_IMAGE
APSE_EMBED(mover_image, APSE_MOVER_IMAGE);
#endif

namespace apse::impl {
namespace {

constexpr std::uint32_t kMoverThreads = 256;
/// A longer copy is better off on a copy engine, which leaves the SMs to kernels.
constexpr std::uint64_t kMostBytesOverLink = 64 * KiB;
constexpr std::uint64_t kMostBytesOnDevice = 16 * MiB;
constexpr std::uint64_t kMostMoverBlocks = 1024;
/// These fill the link, and each further one would only wait on an SM.
constexpr std::uint64_t kMostMoversOverLink = 16;

std::span<const std::byte> mover_image_for([[maybe_unused]] apse_backend backend) {
#ifdef APSE_MOVER_IMAGE
  if (backend == APSE_MOVER_BACKEND) return {mover_image_begin, mover_image_end};
#endif
  return {};
}

void move_on_host(const apse_block* /*block*/, void* const* args) {
  const Move& move = *static_cast<const Move*>(args[0]);
  auto* const dst = reinterpret_cast<std::uint8_t*>(move.dst);
  if (move.src != 0) {
    std::memcpy(dst, pointer_to(move.src), move.bytes);
  } else {
    for (std::uint64_t i = 0; i < move.bytes; ++i) dst[i] = move.pattern_at(i);
  }
}

}  // namespace

Mover::Mover(gpu::Backend& backend, int gpu_count)
    : backend_{backend},
      kernel_{backend, gpu_count, mover_image_for(backend.kind()), "apse_move_bytes",
              move_on_host} {}

bool Mover::queue(gpu::Stream stream, const Move& move, gpu::Direction direction) const {
  const bool is_on_device = direction == gpu::Direction::on_device;
  if (!kernel_.runs_on(stream.gpu) || (move.dst | move.src) % Move::kWordBytes != 0 ||
      move.bytes > (is_on_device ? kMostBytesOnDevice : kMostBytesOverLink)) {
    return false;
  }
  const std::uint64_t blocks = std::min(move.bytes / (Move::kWordBytes * kMoverThreads) + 1,
                                        is_on_device ? kMostMoverBlocks : kMostMoversOverLink);
  kernel_.launch(stream, kernel_.is_host_entry() ? 1 : static_cast<std::uint32_t>(blocks),
                 kMoverThreads, move);
  return true;
}

}  // namespace apse::impl
