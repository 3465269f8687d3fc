// A short cut for a reduction into a scalar, where all parts share a card.
//
// Usually a second kernel merges the results of a part's blocks and writes that to the host, where
// the kernel for each copy of the scalar reads it. On one card the blocks' results stay where they
// are instead, and the kernel for each copy merges them all.
#pragma once

#include <apse/dist_loop.h>
#include <apse/info.h>
#include <apse/layout.h>

#include <apse/detail/accumulators.hpp>
#include <apse/detail/compiler.hpp>
#include <apse/detail/loops.hpp>
#include <apse/error.hpp>
#include <apse/place.hpp>

#include <algorithm>
#include <cstdint>
#include <list>
#include <span>
#include <string_view>
#include <type_traits>

namespace apse::dist::detail {

/// Those of each box. The kernel that merges them has room for the addresses of so many.
template <class... R>
using kept_results = std::list<apse::detail::block_results<apse::detail::accumulators<R...>>>;
inline constexpr std::int64_t most_kept_boxes = 32;

/// What the steps of a loop that reduces get as their box.
template <class... R>
struct reducing_box : apse_loop_box {
  kept_results<R...>* kept;  ///< Null if the result goes to the host.
  bool waits;                ///< For the result, which then needs no second kernel.
};

/// Whether they are GPUs of this locale on one card. Those of the CPU back end count as such.
inline bool share_own_card(std::span<const place> places) {
  const auto card_of = [](place gpu) {
    apse_gpu_info info = APSE_GPU_INFO_INIT;
    check(apse_get_gpu_info(gpu, &info));
    return std::string_view{info.pci_id};
  };
  return std::ranges::all_of(places, [&, own = here().locale()](place each) {
    return each.is_gpu() && each.locale() == own && card_of(each) == card_of(places.front()) &&
           apse_peer_access(places.front(), each) == 1;
  });
}

/// Whether a loop runs each index once, and only at some of these places.
inline bool runs_only_at(const apse_layout* layout, std::span<const place> places) {
  if (places.empty()) return false;
  apse_layout_info info = APSE_LAYOUT_INFO_INIT;
  std::int32_t is_collective = 0;
  check(apse_layout_get_info(layout, &info, &is_collective));
  return is_collective == 0 && info.distribution != APSE_DIST_REPLICATED &&
         std::all_of(info.places, info.places + info.place_count,
                     [&](place each) { return std::ranges::count(places, each) > 0; });
}

inline namespace APSE_DETAIL_COMPILER {

/// Queues a loop on the GPU where the task is, and adds its blocks' results to `kept`.
template <class... R, class Walk>
void reduce_and_keep(const apse::detail::loop_site& site, Walk walk,
                     const apse::detail::reducing_body<Walk, R...>& body,
                     std::type_identity_t<kept_results<R...>>& kept) {
  using apse::detail::output;
  const apse_shape shape = site.lay_out(walk, apse::detail::limits_of_reductions);
  const auto& results = kept.emplace_back(site.where(), shape);
  body.launch(site, walk, shape,
              output<apse::detail::accumulators<R...>>{results.data(), results.size()},
              output<R>{nullptr, 0}...);
}

}  // namespace APSE_DETAIL_COMPILER
}  // namespace apse::dist::detail
