#include "runtime/transfer/turn.hpp"

#include <algorithm>

#include "runtime/transfer/box_walk.hpp"

namespace apse::impl {

std::optional<Turn> as_turn(const Box& box) {
  if (box.rank < 2 || box.run_bytes != box.widest_word()) return std::nullopt;
  const auto dense_at = [&](std::int64_t Dimension::*stride) {
    return std::ranges::find_if(box.dimensions(), [&](const Dimension& each) {
      return each.*stride == box.run_bytes && each.count >= Turn::kSide / 2;
    });
  };
  const auto along_dst = dense_at(&Dimension::dst_stride);
  const auto along_src = dense_at(&Dimension::src_stride);
  const auto none = box.dimensions().end();
  if (along_dst == none || along_src == none || along_dst == along_src) return std::nullopt;

  Turn turn{*along_dst, *along_src, {box.dst, box.src, box.run_bytes}};
  for (auto each = box.dimensions().begin(); each != none; ++each) {
    if (each != along_dst && each != along_src)
      turn.planes.all_dimensions[turn.planes.rank++] = *each;
  }
  return turn;
}

void move_tiles(const Turn& turn, std::uint64_t first, std::uint64_t last) {
  for (std::uint64_t number = first; number < last; ++number) {
    const Turn::Tile tile = turn.tile(number);
    Box box{tile.dst, tile.src, turn.planes.run_bytes, 2, {turn.along_dst, turn.along_src}};
    box.all_dimensions[0].count = tile.count_along_dst;
    box.all_dimensions[1].count = tile.count_along_src;
    move_slice(box, {0, box.bytes()});
  }
}

}  // namespace apse::impl
