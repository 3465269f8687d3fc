// Domains whose indices are dealt out to places.
#pragma once

#include <apse/layout.h>

#include <apse/detail/region.hpp>
#include <apse/dist/detail/handles.hpp>
#include <apse/domain.hpp>
#include <apse/error.hpp>
#include <apse/place.hpp>
#include <apse/wire.hpp>

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace apse::dist {

enum class distribution : std::uint8_t {
  block = APSE_DIST_BLOCK,
  cyclic = APSE_DIST_CYCLIC,
  replicated = APSE_DIST_REPLICATED,
  block_cyclic = APSE_DIST_BLOCK_CYCLIC
};

/// The indices that one place has. There may be none.
template <int N>
struct part {
  place where;
  apse::domain<N> indices;
};

/// A domain, and a part of it for each of a list of places. It owns no memory, does not change, and
/// is cheap to copy. It can be an argument or the result of an `on`.
template <int N>
class domain {
 public:
  static constexpr int rank = N;

  /// No indices, and no places.
  domain() = default;
  /// For block() and its kin. `listed_at` is that of the places.
  explicit domain(detail::layout_handle layout, std::uint32_t listed_at = 0) {
    apse_layout_info info = APSE_LAYOUT_INFO_INIT;
    std::int32_t is_collective = 0;
    check(apse_layout_get_info(layout.get(), &info, &is_collective));
    state made{std::move(layout), detail::read_ranges<N>(info.indices),
               static_cast<dist::distribution>(info.distribution), is_collective != 0};
    made.are_boxes = std::ranges::max(info.block) <= 1;
    for (const std::int64_t k : range{info.place_count}) {
      made.places.emplace_back(info.places[k]).listed_at_ = listed_at;
      if (made.are_boxes) made.parts.push_back({made.places.back(), indices_of(made, k)});
    }
    state_ = std::make_shared<const state>(std::move(made));
  }

  [[nodiscard]] const apse::domain<N>& indices() const { return known().indices; }
  [[nodiscard]] std::int64_t size() const { return indices().size(); }
  [[nodiscard]] dist::distribution distribution() const { return known().kind; }
  [[nodiscard]] bool is_collective() const { return known().is_collective; }
  [[nodiscard]] const std::vector<place>& places() const { return known().places; }
  /// In the order of the places. Those of a block-cyclic domain are no boxes, so that is an error.
  [[nodiscard]] const std::vector<part<N>>& parts() const {
    if (!known().are_boxes) static_cast<void>(indices_of(known(), 0));
    return known().parts;
  }

  /// The place that has an index. Of replicas, the nearest. An index outside is an error.
  [[nodiscard]] place owner(const point<N>& index) const {
    if (!indices().contains(index)) apse::detail::refuse_index(index, indices());
    std::int64_t k = 0;
    check(apse_layout_get_owner(layout(), index.coordinates, &k));
    return places()[static_cast<std::size_t>(k)];
  }
  template <std::integral... Indices>
  [[nodiscard]] place owner(Indices... index) const {
    return owner(point<N>{static_cast<std::int64_t>(index)...});
  }

  /// Some of the indices, each at the place where it was. Others are an error.
  template <apse::detail::indices_of_rank<N> Indices>
  [[nodiscard]] domain operator[](const Indices& subset) const {
    apse::detail::require_inside<N>("dist::domain", subset, indices());
    if (!state_) return {};
    const apse_selection selection = detail::selection_of<N>(subset);
    return domain{detail::new_layout(apse_layout_select, layout(), &selection),
                  places().front().listed_at_};
  }

  /// Likewise, those that are at least `margin` away from every edge.
  [[nodiscard]] domain interior(std::int64_t margin) const {
    return (*this)[indices().expand(-margin)];
  }

  /// For the C ABI. Null if there are no places.
  [[nodiscard]] const apse_layout* layout() const { return known().layout.get(); }

 private:
  struct state {
    detail::layout_handle layout{};
    apse::domain<N> indices{};
    dist::distribution kind = dist::distribution::block;
    bool is_collective = false;
    bool are_boxes = true;
    std::vector<place> places{};
    std::vector<part<N>> parts{};
  };

  static apse::domain<N> indices_of(const state& of, std::int64_t part) {
    apse_selection found{};
    check(apse_layout_get_part(of.layout.get(), part, found.ranges));
    return detail::read_ranges<N>(found.ranges);
  }

  [[nodiscard]] const state& known() const {
    static const state none;
    return state_ ? *state_ : none;
  }

  std::shared_ptr<const state> state_;
};

namespace detail {

/// The size of a grid of places in its first dimensions. Unlike a point, it may leave some out.
template <int N>
struct grid_sizes {
  grid_sizes() = default;
  grid_sizes(const point<N>& all) : sizes{all} {}  // NOLINT(*-explicit-*): the same thing
  template <std::convertible_to<std::int64_t>... Sizes>
  grid_sizes(Sizes... first) {  // NOLINT(*-explicit-*): so that block(d, places, {2}) works
    static_assert(sizeof...(Sizes) <= N, "the grid has more dimensions than the domain");
    int dimension = 0;
    ((sizes[dimension++] = static_cast<std::int64_t>(first)), ...);
  }

  point<N> sizes{};
};

/// `info` has what is particular to the distribution.
template <int N>
domain<N> dealt(const apse::domain<N>& indices, distribution kind, const std::vector<place>& places,
                const point<N>& grid, apse_layout_info info = {}) {
  const std::vector<apse_place> raw(places.begin(), places.end());
  info.size = sizeof info;
  info.distribution = static_cast<apse_distribution>(kind);
  info.rank = N;
  write_ranges(indices, info.indices);
  info.places = raw.data();
  info.place_count = std::ssize(raw);
  std::ranges::copy(grid.coordinates, info.grid);
  std::uint32_t listed_at = 0;
  for (const place where : places) listed_at = std::max(listed_at, where.listed_at_);
  return domain<N>{new_layout(apse_layout_create, &info), listed_at};
}

}  // namespace detail

/// One box for each place. Sizes differ by at most one in each dimension, the larger first.
///
/// The places form a grid, in C's order. `grid` gives its size in each dimension; those that are 0
/// or left out are chosen so that the boxes have the least surface. A grid that does not fit is an
/// error, as is an empty list or a place that does not exist.
template <int N>
[[nodiscard]] domain<N> block(const apse::domain<N>& indices,
                              const std::vector<place>& places = all_gpus(),
                              const std::type_identity_t<detail::grid_sizes<N>>& grid = {}) {
  return detail::dealt(indices, distribution::block, places, grid.sizes);
}

/// Likewise with cuts of your own: `counts[d]` says how many indices of dimension d each cell of
/// the grid gets. Counts that do not add up are an error.
template <int N>
[[nodiscard]] domain<N> block_by(const apse::domain<N>& indices,
                                 const std::vector<std::vector<std::int64_t>>& counts,
                                 const std::vector<place>& places = all_gpus()) {
  if (counts.size() != N || std::ranges::count(counts, std::vector<std::int64_t>{}) > 0) {
    throw error{APSE_ERR_INVALID, "block_by: give one or more counts for each of " +
                                      std::to_string(N) + " dimension(s)"};
  }
  apse_layout_info info{};
  point<N> grid{};
  for (int d = 0; const std::vector<std::int64_t>& list : counts) {
    info.counts[d] = list.data();
    grid[d++] = std::ssize(list);
  }
  return detail::dealt(indices, distribution::block, places, grid, info);
}

/// In one dimension, with indices from 0 and a count for each place.
[[nodiscard]] inline domain<1> block_by(const std::vector<std::int64_t>& counts,
                                        const std::vector<place>& places = all_gpus()) {
  if (counts.size() != places.size()) {
    throw error{APSE_ERR_INVALID, "block_by: there are " + std::to_string(counts.size()) +
                                      " counts for " + std::to_string(places.size()) + " places"};
  }
  range indices;
  for (std::size_t k = 0; k < counts.size(); ++k) {
    if (counts[k] < 0) {
      throw error{APSE_ERR_INVALID,
                  "block_by: count " + std::to_string(k) + " is " + std::to_string(counts[k])};
    }
    indices = range{range{counts[k]}.shift(indices.size()).last()};
  }
  return block_by<1>(indices, {counts}, places);
}

/// Each dimension's indices go to the places of the grid in turn. Kernels see the parts of such an
/// array through a strided_view.
template <int N>
[[nodiscard]] domain<N> cyclic(const apse::domain<N>& indices,
                               const std::vector<place>& places = all_gpus(),
                               const std::type_identity_t<detail::grid_sizes<N>>& grid = {}) {
  return detail::dealt(indices, distribution::cyclic, places, grid.sizes);
}

/// Likewise in blocks of that shape. Its parts are no boxes, so kernels use global views, and no
/// subset or slice may skip indices in a dimension that has such blocks.
template <int N>
[[nodiscard]] domain<N> block_cyclic(const apse::domain<N>& indices,
                                     const std::type_identity_t<point<N>>& block,
                                     const std::vector<place>& places = all_gpus(),
                                     const std::type_identity_t<detail::grid_sizes<N>>& grid = {}) {
  apse_layout_info info{};
  std::ranges::copy(block.coordinates, info.block);
  return detail::dealt(indices, distribution::block_cyclic, places, grid.sizes, info);
}

/// Every place has all indices.
template <int N>
[[nodiscard]] domain<N> replicated(const apse::domain<N>& indices,
                                   const std::vector<place>& places = all_gpus()) {
  return detail::dealt(indices, distribution::replicated, places, point<N>{});
}

/// Likewise, for a range or a count.
[[nodiscard]] inline domain<1> block(range indices, const std::vector<place>& places = all_gpus()) {
  return block<1>(indices, places);
}
[[nodiscard]] inline domain<1> cyclic(range indices,
                                      const std::vector<place>& places = all_gpus()) {
  return cyclic<1>(indices, places);
}
[[nodiscard]] inline domain<1> block_cyclic(range indices, std::int64_t block,
                                            const std::vector<place>& places = all_gpus()) {
  return block_cyclic<1>(indices, block, places);
}
[[nodiscard]] inline domain<1> replicated(range indices,
                                          const std::vector<place>& places = all_gpus()) {
  return replicated<1>(indices, places);
}

/// The same domain, for ranks that all run the same code. One task of every locale calls this, and
/// then makes each array, loop, assignment and reduction on the result, in the same order. Each
/// does its own locale's share, and returns when all have. Calls that differ are an error on all
/// locales.
template <int N>
[[nodiscard]] domain<N> collective(const domain<N>& indices) {
  return domain<N>{detail::new_layout(apse_layout_make_collective, indices.layout())};
}

}  // namespace apse::dist

template <int N>
struct apse::wire<apse::dist::domain<N>> {
  static void write(writer& out, const dist::domain<N>& indices) {
    apse_bytes packed{};
    if (indices.layout() != nullptr) check(apse_layout_pack(indices.layout(), &packed));
    const std::unique_ptr<void, void (*)(void*)> owner{packed.data, std::free};
    out.write(packed.bytes);
    out.write_bytes(packed.data, packed.bytes);
  }
  static dist::domain<N> read(reader& in) {
    const auto packed = in.read<std::string>();
    if (packed.empty()) return {};
    return dist::domain<N>{
        dist::detail::new_layout(apse_layout_unpack, packed.data(), packed.size())};
  }
};
