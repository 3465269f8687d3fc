// What a locale is told of a transfer in which it has an end.
#pragma once

#include "comm/packing.hpp"
#include "runtime/remote/endpoint.hpp"
#include "runtime/transfer/strided.hpp"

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

  /// Throws unless the box is sound. Whether it keeps to the ranges is for their owners to check.
  static TransferRequest read(comm::Unpacker& message) {
    const auto fixed = message.get<Fixed>();
    if (fixed.rank > APSE_MAX_DIMENSIONS) {
      fail(APSE_ERR_COMM, "a request has a box of {} dimensions", fixed.rank);
    }
    Box box{fixed.dst_origin, fixed.src_origin, fixed.run_bytes, fixed.rank};
    for (Dimension& dimension : box.dimensions()) dimension = message.get<Dimension>();
    expect_simplified(box);
    return {fixed.dst, fixed.src, box};
  }

 private:
  static void expect_simplified(const Box& box) {
    bool is_sound = box.run_bytes > 0;
    std::int64_t bytes = box.run_bytes;
    for (const Dimension& each : box.dimensions()) {
      is_sound = is_sound && each.count > 1 && !__builtin_mul_overflow(bytes, each.count, &bytes);
    }
    if (!is_sound || static_cast<std::uint64_t>(bytes) >= kAddressLimit) {
      fail(APSE_ERR_COMM, "a request has a box that is empty, or overflows");
    }
    // These refuse strides that overflow.
    hull_of(box, End::dst);
    hull_of(box, End::src);
  }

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
