// Fills a halo from a neighbouring GPU.
#pragma once

#include <apse/info.h>

#include <apse/detail/compiler.hpp>
#include <apse/dist/detail/transfer.hpp>
#include <apse/forall.hpp>

#include <cstddef>
#include <cstdint>

namespace apse::dist::detail {
inline namespace APSE_DETAIL_COMPILER {

/// In words of 4 bytes.
template <int N>
struct halo_copy {
  std::uint32_t* to;
  const std::uint32_t* from;
  point<N> to_pitches;
  point<N> from_pitches;
  std::int64_t words;

  template <class... Positions>
  APSE_KERNEL void operator()(Positions... positions) const {
    const point<N> at{positions...};
    std::int64_t written = 0;
    std::int64_t read = 0;
    for (int d = 0; d < N; ++d) {
      written += at[d] * to_pitches[d];
      read += at[d] * from_pitches[d];
    }
    for (std::int64_t k = 0; k < words; ++k) to[written * words + k] = from[read * words + k];
  }
};

/// At the destination. Copies are ordered by the spans of their ends, and those of columns overlap,
/// so they would run one after another across all parts. A kernel is ordered by its branch alone.
template <int N>
void fetch_halo(const transfer<N>& box) {
#ifdef APSE_DETAIL_DEVICE_COMPILER
  const bool has_code = apse_active_backend() == apse::detail::device_backend;
#else
  const bool has_code = false;
#endif
  const std::size_t bytes = box.to.element_bytes;
  if ((!has_code && apse_active_backend() != APSE_BACKEND_CPU) || bytes % 4 != 0 || bytes > 32 ||
      apse_peer_access(box.where(), box.from.first.place) != 1) {
    return apse::detail::copy(box.to, box.from);
  }
  apse::forall(
      apse::detail::positions_of(box.to.indices, box.to.indices),
      halo_copy<N>{reinterpret_cast<std::uint32_t*>(box.to.first.addr),
                   reinterpret_cast<const std::uint32_t*>(box.from.first.addr), box.to.pitches,
                   box.from.pitches, static_cast<std::int64_t>(bytes / 4)});
}

}  // namespace APSE_DETAIL_COMPILER
}  // namespace apse::dist::detail
