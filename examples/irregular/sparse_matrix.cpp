#include "irregular/sparse_matrix.hpp"

#include <apse/interop/span.hpp>

#include <algorithm>
#include <bit>
#include <span>
#include <utility>
#include <vector>

namespace irregular {
namespace {

/// A panel's share of x fits a multiprocessor's cache, unless the segments would be too short.
Index panels_for(Index rows, Index columns, Index entries) {
  constexpr Index kWidth = 16'000;
  constexpr Index kLeastInASegment = 20;
  const Index most =
      std::min(entries / kLeastInASegment, SparseMatrix::kMostRows) / std::max<Index>(rows, 1);
  return std::max<Index>(std::min((columns + kWidth - 1) / kWidth, most), 1);
}

/// Each gets a few entries of an average segment.
int lanes_for(Index segments, Index entries) {
  const Index wanted = std::clamp<Index>(entries / std::max<Index>(segments, 1) / 4, 1, 16);
  return static_cast<int>(std::bit_ceil(static_cast<Word>(wanted)));
}

/// The number of a segment, at the place whose rows begin at `first` and are `count`.
APSE_KERNEL Index segment_of(Index row, Index panel, Index panels, Index first, Index count) {
  return first * panels + panel * count + row - first;
}

dist::domain<1> segments_of(const dist::domain<1>& rows, Index panels) {
  std::vector<Index> counts;
  for (const auto& part : rows.parts()) counts.push_back(part.indices.size() * panels);
  return dist::block_by(counts, rows.places());
}

void split(const dist::array<Entry>& entries, const dist::domain<1>& rows, Index panels,
           Index width, dist::array<Index>& positions, dist::array<double>& values) {
  std::vector<Index> firsts{0};
  for (const auto& part : rows.parts()) firsts.push_back(firsts.back() + part.indices.size());
  dist::array<Index> cuts(
      dist::replicated(std::ssize(firsts), entries.distributed_domain().places()));
  cuts = apse::as_slice(std::span{firsts});
  forall(entries.distributed_domain(), views(entries, cuts, positions, values),
         [=](view<const Entry> entry, view<const Index> cut, view<Index> position,
             view<double> value) {
           return [=] APSE_KERNEL(Index k) {
             const auto [row, column, term] = entry[k];
             Index part = 0;
             while (cut[part + 1] <= row) ++part;
             const Index count = cut[part + 1] - cut[part];
             position[k] = segment_of(row, column / width, panels, cut[part], count) << 32 | column;
             value[k] = term;
           };
         });
}

using Bounds = view<const Index>;
using Reals = view<const double>;
using Slots = view<const int>;

/// A segment's entries times their elements of x.
struct SegmentProduct {
  Bounds start;
  Bounds end;
  Reals value;
  Slots slot;
  Reals copy;

  APSE_KERNEL double operator()(Index s, dist::team team) const {
    return team.sum(start[s], end[s], [&](Index k) { return value[k] * copy[slot[k]]; });
  }
};

}  // namespace

RowBounds::RowBounds(const dist::domain<1>& rows, const dist::array<int>& row_of_entry)
    : starts(rows), ends(rows) {
  scatter(op::sum, ends, row_of_entry, 1);
  exclusive_scan(op::sum, starts, ends);
  ends += starts;
}

SparseMatrix::Merged::Merged(dist::domain<1> all_rows, Index column_count,
                             const dist::array<Entry>& entries)
    : rows{std::move(all_rows)}, panels{panels_for(rows.size(), column_count, entries.size())} {
  const Index count = entries.size();
  const dist::domain<1>& listed = entries.distributed_domain();
  dist::array<Index> positions(listed);
  dist::array<double> terms(listed);
  split(entries, rows, panels, column_count / panels + 1, positions, terms);
  sort_by_key(positions, terms);

  dist::array<Index> slots(listed);
  if (count > 1) slots[range{1, count}] = positions[range{1, count}] != positions[range{count - 1}];
  inclusive_scan(op::sum, slots, slots);
  const dist::domain<1> distinct =
      dist::block(count > 0 ? slots.get({count - 1}) + 1 : 0, listed.places());

  dist::array<Index> merged(distinct);
  scatter(op::max, merged, slots, positions);
  segments = apse::cast<int>(merged >> 32);
  columns = apse::cast<int>(merged & INT32_MAX);
  values = dist::array<double>(distinct);
  scatter(op::sum, values, slots, terms);
}

SparseMatrix::SparseMatrix(const dist::array<double>& x, const Merged& merged)
    : rows_{merged.rows},
      panels_{merged.panels},
      sums_{segments_of(rows_, panels_)},
      bounds_{sums_.distributed_domain(), merged.segments},
      values_{exchange(sums_.distributed_domain(), merged.values, merged.segments)},
      columns_{exchange(sums_.distributed_domain(), merged.columns, merged.segments)},
      lanes_{lanes_for(sums_.size(), values_.size())} {
  if (rows_.places().size() == 1 && x.distributed_domain().places() == rows_.places()) return;
  plan_.emplace(x, std::exchange(columns_, {}));
  copies_ = dist::array<double>(plan_->copies());
}

void SparseMatrix::multiply(dist::array<double>& y, const dist::array<double>& x,
                            const dist::array<double>& w, Sum& dot) {
  if (plan_) {
    plan_->gather(copies_, x);
    dist::skip_barrier();  // From here on, each place uses only its own elements.
  }
  const dist::array<int>& slots = plan_ ? plan_->slots() : columns_;
  const dist::array<double>& copies = plan_ ? copies_ : x;
  if (panels_ == 1) {  // A segment is a row, so one loop does it all.
    forall(dist::teams(rows_, lanes_),
           views(y, w, bounds_.starts, bounds_.ends, local_part(values_), local_part(slots),
                 local_part(copies))
               .unchecked(),
           into(dot),
           [](view<double> out, Reals weight, Bounds start, Bounds end, Reals value, Slots slot,
              Reals copy) {
             const SegmentProduct product{start, end, value, slot, copy};
             return [=] APSE_KERNEL(Index row, dist::team team, apse::sum<double> & total) {
               const double own = product(row, team);
               if (!team.is_first()) return;
               total += weight[row] * own;
               out[row] = own;
             };
           });
    return;
  }
  forall(dist::teams(sums_.distributed_domain(), lanes_),
         views(sums_, bounds_.starts, bounds_.ends, local_part(values_), local_part(slots),
               local_part(copies))
             .unchecked(),
         [](view<double> sum, Bounds start, Bounds end, Reals value, Slots slot, Reals copy) {
           const SegmentProduct product{start, end, value, slot, copy};
           return [=] APSE_KERNEL(Index s, dist::team team) {
             const double total = product(s, team);
             if (team.is_first()) sum[s] = total;
           };
         });
  dist::skip_barrier();
  const Index panels = panels_;
  forall(rows_, views(y, w, local_part(sums_)).unchecked(), into(dot),
         [=](view<double> out, view<const double> weight, view<const double> sum) {
           const range own = out.domain()[0];
           return [=] APSE_KERNEL(Index row, apse::sum<double> & total) {
             double product = 0;
             for (Index panel = 0; panel < panels; ++panel)
               product += sum[segment_of(row, panel, panels, own.first(), own.size())];
             total += weight[row] * product;
             out[row] = product;
           };
         });
}

}  // namespace irregular
