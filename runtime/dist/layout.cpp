#include "runtime/dist/layout.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <string_view>
#include <utility>

#include "base/growable_struct.hpp"
#include "runtime/dist/grid.hpp"

namespace apse::impl::distributed {
namespace {

std::pair<int, int> sort_key(apse_place where) { return {where.locale, where.sublocale}; }

Layout::Key key_of(const comm::Message& bytes) {
  return Layout::Key{
      std::hash<std::string_view>{}({reinterpret_cast<const char*>(bytes.data()), bytes.size()})};
}

Axis axis_from_counts(std::span<const std::int64_t> counts, std::int64_t size, int dimension) {
  __int128_t total = 0;
  for (const std::int64_t count : counts) {
    if (count < 0) fail(APSE_ERR_INVALID, "a count of {} indices is negative", count);
    total += count;
  }
  if (total != size) {
    fail(APSE_ERR_INVALID, "the counts of dimension {} add up to {}, but it has {} indices",
         dimension, total, size);
  }
  return Axis::cut(counts);
}

Axis axis_for(const apse_layout_info& info, int d, std::int64_t cells) {
  const std::int64_t size = info.indices[d].count;
  if (info.counts[d] != nullptr) {
    if (info.distribution != APSE_DIST_BLOCK || info.grid[d] == 0)
      fail(APSE_ERR_INVALID, "counts are for APSE_DIST_BLOCK, and need the grid's size");
    return axis_from_counts({info.counts[d], static_cast<std::size_t>(cells)}, size, d);
  }
  switch (info.distribution) {
    case APSE_DIST_BLOCK:
    case APSE_DIST_REPLICATED: return Axis::even(size, cells);
    case APSE_DIST_CYCLIC: return Axis::cyclic(size, cells, 1);
    case APSE_DIST_BLOCK_CYCLIC:
      if (info.block[d] < 1) fail(APSE_ERR_INVALID, "a block of {} is not positive", info.block[d]);
      return Axis::cyclic(size, cells, info.block[d]);
    default: fail(APSE_ERR_INVALID, "there is no distribution {}", info.distribution);
  }
}

}  // namespace

Indices Selection::indices() const {
  Indices visible = ranges;
  for (int d = rank; d < kMaxRank; ++d) visible[d] = 1;
  return visible;
}

Indices Selection::in_whole(const Indices& part) const {
  Indices whole;
  for (int d = 0; d < kMaxRank; ++d) whole[axis(d)] = d < rank ? part[d] : ranges[d];
  return whole;
}

apse_selection Selection::for_caller() const {
  apse_selection given{rank, {}, {}};
  std::ranges::transform(axes, given.axes, [](int d) { return static_cast<std::uint8_t>(d); });
  write_indices(ranges, given.ranges);
  return given;
}

Layout::Layout(Form form) : form_{std::move(form)}, by_place_(part_count()) {
  std::int64_t step = is_replicated() ? 0 : 1;
  for (int d = kMaxRank - 1; d >= 0; step *= axis(d--).cells()) part_steps_[d] = step;
  std::iota(by_place_.begin(), by_place_.end(), 0);
  std::ranges::stable_sort(by_place_, {}, [&](std::size_t part) { return sort_key(place(part)); });
  for (const std::size_t part : by_place_) {
    const int locale = place(part).locale;
    if ((locales_.empty() || locales_.back() != locale) && !positions_of(part).empty())
      locales_.push_back(locale);
  }
  comm::Packer whole;
  pack(whole);
  key_ = key_of(whole.take());
  comm::Packer cuts;
  for (const Axis& each : form_.axes) each.pack(cuts);
  cuts_ = key_of(cuts.put(is_replicated()).put_list(std::span{std::as_const(form_.places)}).take());
}

LayoutPtr Layout::create(const Job& job, const apse_layout_info& info) {
  Form form{info.rank, info.distribution, false, indices_from(info.indices, info.rank)};
  if (info.place_count < 1) fail(APSE_ERR_INVALID, "the list of places is empty");
  form.places.assign(&required(info.places, "places"), info.places + info.place_count);
  for (const apse_place where : form.places) job.expect_to_exist(where);
  Coordinates grid = Coordinates::all(1);
  if (info.distribution != APSE_DIST_REPLICATED) {
    std::ranges::copy(info.grid, grid.coordinates);
    grid = complete_grid(grid, form.indices, info.rank, info.place_count);
  }
  for (int d = 0; d < info.rank; ++d)
    form.axes[static_cast<std::size_t>(d)] = axis_for(info, d, grid[d]);
  return std::make_shared<Layout>(std::move(form));
}

void Layout::pack(comm::Packer& out) const {
  std::array<apse_range, kMaxRank> ranges{};
  write_indices(indices(), ranges.data());
  out.put(rank()).put(form_.distribution).put(is_collective()).put(ranges);
  for (int d = 0; d < rank(); ++d) axis(d).pack(out);
  out.put_list(std::span{form_.places});
}

LayoutPtr Layout::unpack(const Job& job, comm::Unpacker& in) {
  Form form{in.get<int>(), in.get<apse_distribution>(), in.get<bool>(), {}};
  form.indices = indices_from(in.get<std::array<apse_range, kMaxRank>>().data(), form.rank);
  bool fits = true;
  double cells = 1;
  for (int d = 0; d < form.rank; ++d) {
    const Axis& axis = form.axes[static_cast<std::size_t>(d)] = Axis::unpack(in);
    fits = fits && axis.size() == form.indices[d].size();
    cells *= static_cast<double>(axis.cells());
  }
  form.places = in.get_list<apse_place>();
  for (const apse_place where : form.places) job.expect_to_exist(where);
  const std::size_t wanted = form.distribution == APSE_DIST_REPLICATED ? 1 : form.places.size();
  if (!fits || form.places.empty() || cells != static_cast<double>(wanted))
    fail(APSE_ERR_INVALID, "the bytes are no layout");
  return std::make_shared<Layout>(std::move(form));
}

LayoutPtr Layout::in_blocks(bool is_collective, const std::vector<std::int64_t>& counts) const {
  Axis axis = Axis::cut(counts);
  const range indices{axis.size()};
  return in_blocks(is_collective, indices, std::move(axis));
}

LayoutPtr Layout::in_blocks(bool is_collective, range indices, Axis axis) const {
  return std::make_shared<Layout>(
      Form{1, APSE_DIST_BLOCK, is_collective, {indices, 1, 1, 1}, {std::move(axis)}, form_.places});
}

bool Layout::has_gaps() const { return std::ranges::any_of(form_.axes, &Axis::has_gaps); }

std::string Layout::exact_text() const {
  return fmt::format("{} in {} parts (layout {:x})", text(), part_count(),
                     static_cast<std::uint64_t>(key_));
}

std::size_t Layout::checked_box(std::int64_t part) const {
  if (part < 0 || part >= std::ssize(form_.places))
    fail(APSE_ERR_INVALID, "there is no part {} of {}", part, part_count());
  if (has_gaps()) {
    fail(APSE_ERR_INVALID,
         "a part of the block-cyclic layout of {} is no box; use a global view or an expression",
         text());
  }
  return static_cast<std::size_t>(part);
}

std::vector<std::size_t>::const_iterator Layout::first_from(apse_place where) const {
  return std::ranges::lower_bound(by_place_, sort_key(where), {},
                                  [&](std::size_t part) { return sort_key(place(part)); });
}

std::vector<std::size_t> Layout::parts_between(apse_place first, apse_place last) const {
  std::vector<std::size_t> parts(first_from(first), first_from(last));
  std::erase_if(parts, [&](std::size_t part) { return positions_of(part).empty(); });
  std::ranges::sort(parts);
  return parts;
}

std::vector<std::size_t> Layout::parts_on(int locale) const {
  return parts_between({locale, APSE_HOST}, {locale + 1, APSE_HOST});
}

std::vector<std::size_t> Layout::parts_at(apse_place where) const {
  return parts_between(where, {where.locale, where.sublocale + 1});
}

void Layout::put_hosts_last(std::vector<std::size_t>& parts) const {
  std::stable_partition(parts.begin(), parts.end(),
                        [&](std::size_t part) { return place(part).sublocale != APSE_HOST; });
}

std::span<const int> Layout::running_locales(bool each_replica) const {
  if (running_part_count(each_replica) == 1) return {&form_.places.front().locale, 1};
  return locales_;
}

std::vector<std::size_t> Layout::running_parts(int locale, bool each_replica) const {
  std::vector<std::size_t> parts = parts_on(locale);
  std::erase_if(parts, [&](std::size_t part) { return part >= running_part_count(each_replica); });
  return parts;
}

Coordinates Layout::cell_of(std::size_t part) const {
  Coordinates cell{};
  if (is_replicated()) return cell;
  for (int d = 0; d < kMaxRank; ++d)
    cell[d] = static_cast<std::int64_t>(part) / part_steps_[d] % axis(d).cells();
  return cell;
}

Indices Layout::positions_of(std::size_t part) const {
  const Coordinates cell = cell_of(part);
  Indices positions;
  for (int d = 0; d < kMaxRank; ++d) positions[d] = axis(d).positions_of(cell[d]);
  return positions;
}

std::size_t Layout::owner(const Coordinates& position) const {
  std::int64_t part = 0;
  for (int d = 0; d < rank(); ++d) part += axis(d).locate(position[d]).cell * part_steps_[d];
  return static_cast<std::size_t>(part);
}

std::optional<std::size_t> Layout::part_at(apse_place where, std::size_t preferred) const {
  if (preferred < part_count() && is_same_place(place(preferred), where)) return preferred;
  const auto found = first_from(where);
  if (found == by_place_.end() || !is_same_place(place(*found), where)) return std::nullopt;
  return *found;
}

std::size_t Layout::part_near(apse_place where, std::size_t preferred) const {
  if (const std::optional<std::size_t> part = part_at(where, preferred)) return *part;
  // A GPU reads another GPU faster than it reads the host.
  for (const int from : {std::min(where.sublocale, 0), APSE_HOST}) {
    const auto found = first_from({where.locale, from});
    if (found != by_place_.end() && place(*found).locale == where.locale) return *found;
  }
  return 0;
}

std::optional<std::size_t> Layout::part_holding(const Indices& positions, apse_place where,
                                                std::size_t preferred) const {
  if (is_replicated()) return part_at(where, preferred);
  const std::size_t part = owner(positions.first());
  if (has_gaps() || !is_same_place(place(part), where) || !positions_of(part).contains(positions))
    return std::nullopt;
  return part;
}

bool Layout::is_all_of(const apse_selection& given) const {
  static_assert(std::has_unique_object_representations_v<apse_selection>);
  return std::memcmp(&given, &whole_, sizeof given) == 0;
}

Selection Layout::checked(const apse_selection& given) const {
  Selection selection{given.rank, {}, indices_from(given.ranges, kMaxRank)};
  std::ranges::copy(given.axes, selection.axes.begin());
  bool is_valid = given.rank >= 1 && given.rank <= rank() &&
                  std::ranges::is_permutation(selection.axes, whole().axes);
  for (int d = given.rank; is_valid && d < kMaxRank; ++d)
    is_valid = selection.ranges[d].size() == 1 && (d < rank() || selection.axis(d) == d);
  if (!is_valid) fail(APSE_ERR_INVALID, "the selection does not suit {} dimensions", rank());
  const Indices wanted = selection.in_whole(selection.indices());
  if (!indices().contains(wanted))
    fail(APSE_ERR_INVALID, "{} is not a part of {}", indices_text(wanted, rank()), text());
  return selection;
}

LayoutPtr Layout::with_collective(bool is_collective) const {
  if (is_collective == form_.is_collective) return shared_from_this();
  Form form = form_;
  form.is_collective = is_collective;
  return std::make_shared<Layout>(std::move(form));
}

LayoutPtr Layout::select(const Selection& selection) const {
  const bool is_whole = selection.rank == rank() && selection.axes == whole().axes &&
                        std::ranges::equal(selection.ranges.ranges_, indices().ranges_);
  if (is_whole) return shared_from_this();

  Form form{selection.rank, form_.distribution, is_collective(), selection.indices()};
  std::vector<std::int64_t> parts{0};
  for (int d = 0; d < rank(); ++d) {
    const int from = selection.axis(d);
    // Only an empty selection may have a range that is outside.
    const bool is_inside = indices()[from].contains(selection.ranges[d]);
    const range positions = is_inside ? indices()[from].positions_of(selection.ranges[d]) : range{};
    range cells{axis(from).cells()};
    if (d < selection.rank) {
      form.axes[static_cast<std::size_t>(d)] =
          is_inside ? axis(from).restricted(positions)
                    : Axis::even(selection.ranges[d].size(), cells.size());
    } else {
      cells = range{1}.shift(is_inside ? axis(from).locate(positions.first()).cell : 0);
    }
    for (const std::int64_t part : std::exchange(parts, {})) {
      for (const std::int64_t cell : cells) parts.push_back(part + cell * part_steps_[from]);
    }
  }
  if (is_replicated()) {
    form.places = form_.places;
  } else {
    for (const std::int64_t part : parts)
      form.places.push_back(place(static_cast<std::size_t>(part)));
  }
  return std::make_shared<Layout>(std::move(form));
}

}  // namespace apse::impl::distributed
