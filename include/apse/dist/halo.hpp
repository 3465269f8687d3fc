// The border of its neighbours' elements that each part of an array keeps.
#pragma once

#include <apse/detail/region.hpp>
#include <apse/dist/detail/transfer.hpp>
#include <apse/dist/domain.hpp>
#include <apse/domain.hpp>
#include <apse/error.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace apse::dist {

/// How wide the border is, and what lies beyond the domain's edge: `halo{2}.periodic()`.
///
/// It may be wider than a neighbour's part, or than the domain. Unless a dimension is periodic, the
/// cells beyond its edges are never exchanged, so they keep the array's first value.
class halo {
 public:
  /// None.
  halo() = default;
  /// The same in all dimensions, or one for each. A negative width is an error.
  explicit halo(std::int64_t width) : halo{point<max_rank>::all(width)} { rank_ = 0; }
  template <int N>
  explicit halo(const point<N>& widths) : rank_{N} {
    for (int d = 0; d < N; ++d) {
      if (widths[d] < 0) refuse("a width of " + std::to_string(widths[d]) + " is negative");
      widths_[d] = widths[d];
    }
  }

  /// Wraps round in every dimension, or in one more.
  [[nodiscard]] halo periodic() const {
    halo changed = *this;
    changed.wraps_ = point<max_rank>::all(1);
    return changed;
  }
  [[nodiscard]] halo periodic(int dimension) const {
    if (dimension < 0 || dimension >= max_rank) refuse_dimension(dimension);
    halo changed = *this;
    changed.wraps_[dimension] = 1;
    changed.highest_named_ = std::max(highest_named_, dimension);
    return changed;
  }

  /// Exchanges only the faces, which is all that a star-shaped stencil reads.
  [[nodiscard]] halo without_corners() const {
    halo changed = *this;
    changed.has_corners_ = false;
    return changed;
  }

  /// For an array of N dimensions; an error if this was made for another number.
  template <int N>
  [[nodiscard]] point<N> widths() const {
    if (rank_ != 0 && rank_ != N) {
      refuse(std::to_string(rank_) + " widths for " + std::to_string(N) + " dimensions");
    }
    if (highest_named_ >= N) refuse_dimension(highest_named_);
    point<N> first{};
    for (int d = 0; d < N; ++d) first[d] = widths_[d];
    return first;
  }
  [[nodiscard]] bool is_periodic(int dimension) const { return wraps_[dimension] != 0; }
  [[nodiscard]] bool has_corners() const { return has_corners_; }

 private:
  [[noreturn]] static void refuse(const std::string& cause) {
    throw error{APSE_ERR_INVALID, "halo: " + cause};
  }
  [[noreturn]] static void refuse_dimension(int dimension) {
    refuse("there is no dimension " + std::to_string(dimension));
  }

  point<max_rank> widths_{};
  point<max_rank> wraps_{};
  int rank_ = 0;  ///< 0 suits any.
  int highest_named_ = 0;
  bool has_corners_ = true;
};

namespace detail {

/// How one part fills its halo.
template <int N>
struct halo_plan {
  std::vector<transfer<N>> incoming;
  /// The points that are further than the halo's width from all that comes in.
  apse::domain<N> core;
};

/// The offsets of the images of `whole` that a periodic domain has within `reach`.
template <int N>
std::vector<point<N>> images_within(const apse::domain<N>& reach, const apse::domain<N>& whole,
                                    const halo& border) {
  std::vector<point<N>> offsets{point<N>{}};
  for (int d = 0; d < N; ++d) {
    if (!border.is_periodic(d)) continue;
    const std::int64_t period = whole[d].size() * whole[d].stride();
    const std::int64_t below = (whole[d].last() - 1 - reach[d].first()) / period;
    const std::int64_t above = (reach[d].last() - 1 - whole[d].first()) / period;
    std::vector<point<N>> more;
    for (point<N> offset : offsets) {
      for (const std::int64_t turns : range{-below, above + 1}) {
        offset[d] = turns * period;
        more.push_back(offset);
      }
    }
    offsets = std::move(more);
  }
  return offsets;
}

/// `stored` is the part `own` with its halo. `owners` hold the elements of `whole` between them.
template <int N>
halo_plan<N> plan_halo(const apse::domain<N>& own, const region<N>& stored,
                       const std::vector<region<N>>& owners, const apse::domain<N>& whole,
                       const halo& border) {
  halo_plan<N> plan{{}, own};
  if (own.empty() || own == stored.indices) return plan;
  const point<N> widths = border.widths<N>();
  for (const point<N>& offset : images_within(stored.indices, whole, border)) {
    for (region<N> image : owners) {
      image.indices = image.indices.shift(offset);
      const apse::domain<N> box = intersect(stored.indices, image.indices);
      if (box.empty()) continue;
      // The parts form a grid, so in each dimension a box is beside this part, or level with it.
      int sides = 0;
      for (int d = 0; d < N; ++d) {
        if (own[d].contains(box[d])) continue;
        ++sides;
        const std::int64_t away = box[d].first() < own[d].first() ? widths[d] : -widths[d];
        plan.core[d] = intersect(plan.core[d], own[d].shift(away * own[d].stride()));
      }
      if (sides == 1 || (sides > 1 && border.has_corners())) {
        plan.incoming.push_back({stored.part(box), image.part(box)});
      }
    }
  }
  return plan;
}

}  // namespace detail
}  // namespace apse::dist
