// What a locale is told of a transfer in which it has an end.
#pragma once

#include "comm/packing.hpp"
#include "runtime/remote/endpoint.hpp"
#include "runtime/transfer/box.hpp"

namespace apse::impl {

/// The ranges are the hulls of the box's ends. Any data follows it in the message.
struct TransferRequest {
  PlacedRange dst;
  PlacedRange src;
  Box box;

  [[nodiscard]] comm::Message packed() const {
    comm::Packer packer;
    packer.put(Fixed{dst, src, box.dst, box.src, box.run_bytes, box.rank});
    for (const Dimension& dimension : box.dimensions()) packer.put(dimension);
    return packer.take();
  }

  static TransferRequest read(comm::Unpacker& message) {
    const auto fixed = message.get<Fixed>();
    Box box{fixed.dst_origin, fixed.src_origin, fixed.run_bytes, fixed.rank};
    for (Dimension& dimension : box.dimensions()) dimension = message.get<Dimension>();
    return {fixed.dst, fixed.src, box};
  }

 private:
  /// Unused dimensions stay behind, since MPI is quickest with the shortest messages.
  struct Fixed {
    PlacedRange dst;
    PlacedRange src;
    Address dst_origin;
    Address src_origin;
    std::int64_t run_bytes;
    std::size_t rank;
  };
};

}  // namespace apse::impl
