#include "runtime/transfer/pack_kernel.hpp"

#include <algorithm>
#include <bit>

#include "runtime/transfer/box_walk.hpp"
#include "runtime/transfer/pack_image.hpp"

namespace apse::impl {
namespace {

constexpr std::uint64_t kWidestWord = 16;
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

std::uint32_t widest_word(const Box& box, Slice slice) {
  std::int64_t steps = box.run_bytes;
  for (const Dimension& each : box.dimensions()) steps |= each.dst_stride | each.src_stride;
  return 1U << std::countr_zero(kWidestWord | box.dst | box.src | slice.first | slice.bytes |
                                static_cast<std::uint64_t>(steps));
}

}  // namespace

PackKernel::PackKernel(gpu::Backend& backend, int gpu_count)
    : kernel_{backend, gpu_count, pack_image_for(backend.kind()), "apse_pack", pack_on_host} {}

void PackKernel::launch(gpu::Stream stream, const Box& box, Slice slice,
                        gpu::Direction direction) const {
  const std::uint32_t word_bytes = widest_word(box, slice);
  const std::uint64_t block_bytes =
      kernel_.is_host_entry() ? kHostBlockBytes : std::uint64_t{kBlockThreads} * word_bytes;
  const auto blocks = static_cast<std::uint32_t>(
      std::min((slice.bytes + block_bytes - 1) / block_bytes,
               direction == gpu::Direction::on_device ? kMostBlocks : kMostBlocksOverLink));
  kernel_.launch(stream, blocks, kBlockThreads, box, slice, word_bytes);
}

}  // namespace apse::impl
