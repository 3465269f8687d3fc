#include "runtime/transfer/pack_kernel.hpp"

#include <algorithm>
#include <bit>

#include "runtime/transfer/box_walk.hpp"
#include "runtime/transfer/pack_image.hpp"
#include "runtime/transfer/turn.hpp"

namespace apse::impl {
namespace {

constexpr std::uint32_t kBlockThreads = 256;
constexpr std::uint64_t kMostBlocks = 1U << 16;
/// These fill the link to the host, and leave most of a card to other tasks meanwhile.
constexpr std::uint64_t kMostBlocksOverLink = 128;
/// What a block copies on the CPU back end.
constexpr std::uint64_t kHostBlockBytes = 64 * KiB;

void pack_on_host(const apse_block* block, void* const* args) {
  const Slice slice = *static_cast<const Slice*>(args[1]);
  const std::size_t share = (slice.bytes + block->shape.grid[0] - 1) / block->shape.grid[0];
  const std::size_t offset = std::min(share * block->index[0], slice.bytes);
  move_slice(*static_cast<const Box*>(args[0]),
             {slice.first + offset, std::min(share, slice.bytes - offset)});
}

void turn_on_host(const apse_block* block, void* const* args) {
  const std::uint64_t tiles = *static_cast<const std::uint64_t*>(args[1]);
  const auto start = [&](std::uint64_t index) { return tiles * index / block->shape.grid[0]; };
  move_tiles(*static_cast<const Turn*>(args[0]), start(block->index[0]),
             start(block->index[0] + 1));
}

}  // namespace

PackKernel::PackKernel(gpu::Backend& backend, int gpu_count)
    : kernel_{backend, gpu_count, pack_image_for(backend.kind()), "apse_pack", pack_on_host},
      turner_{backend, gpu_count, pack_image_for(backend.kind()), "apse_turn", turn_on_host} {}

void PackKernel::launch(gpu::Stream stream, const Box& box, Slice slice,
                        gpu::Direction direction) const {
  const auto blocks_of = [&](std::uint64_t gpu_block_bytes) {
    const std::uint64_t each = kernel_.is_host_entry() ? kHostBlockBytes : gpu_block_bytes;
    return static_cast<std::uint32_t>(
        std::min((slice.bytes + each - 1) / each,
                 direction == gpu::Direction::on_device ? kMostBlocks : kMostBlocksOverLink));
  };
  const std::uint32_t word_bytes =
      1U << std::countr_zero(box.widest_word() | slice.first | slice.bytes);
  if (const std::optional<Turn> turn = as_turn(box); turn && slice.bytes == box.bytes()) {
    const std::uint32_t blocks = blocks_of(Turn::kSide * Turn::kSide * word_bytes);
    return turner_.launch(stream, blocks, kBlockThreads, *turn, turn->tiles());
  }
  kernel_.launch(stream, blocks_of(std::uint64_t{kBlockThreads} * word_bytes), kBlockThreads, box,
                 slice, word_bytes);
}

}  // namespace apse::impl
