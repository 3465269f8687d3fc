// Walking a box on the CPU.
#pragma once

#include <array>
#include <cstdint>

#include "base/workers.hpp"
#include "runtime/transfer/box.hpp"

namespace apse::impl {

/// Runs of one length, at even steps.
struct Row {
  Address dst;
  Address src;
  std::size_t run_bytes;
  Dimension steps;

  /// Calls `visit(dst, src)` for each run.
  template <class Visit>
  void for_each_run(Visit visit) const {
    const auto [count, dst_stride, src_stride] = steps;
    Address to = dst;
    Address from = src;
    for (std::int64_t run = 0; run < count; ++run) {
      visit(to, from);
      to += static_cast<Address>(dst_stride);
      from += static_cast<Address>(src_stride);
    }
  }
};

/// Cuts a slice into rows. A run of which it holds only a part makes a row of its own.
class BoxWalk {
 public:
  BoxWalk(const Box& box, Slice slice);

  [[nodiscard]] bool is_done() const { return bytes_left_ == 0; }
  Row next();

 private:
  void advance(std::int64_t runs);

  const Box& box_;
  std::int64_t bytes_left_;
  std::int64_t within_run_;
  std::array<std::int64_t, APSE_MAX_DIMENSIONS> index_{};
};

/// Streaming suits a buffer that a GPU reads next, which is slower out of many cores' caches.
enum class Stores : std::uint8_t { cached, streaming };

/// Copies a slice with the CPU. The two ends do not overlap.
void move_slice(const Box& box, Slice slice);
/// Likewise, on all of `team` if the slice is long enough to repay that.
void move_slice(Workers& team, const Box& box, Slice slice, Stores stores = Stores::cached);

}  // namespace apse::impl
