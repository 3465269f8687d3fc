// Finds the indices of a loop's iterations from their positions.
#pragma once

#include <apse/divisor.h>
#include <apse/launch.h>

#include <apse/detail/compiler.hpp>
#include <apse/detail/view_checks.hpp>
#include <apse/detail/view_source.hpp>
#include <apse/domain.hpp>

#include <algorithm>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace apse::detail {

constexpr std::uint64_t divide_up(std::uint64_t count, std::uint64_t unit) {
  return count / unit + (count % unit > 0 ? 1 : 0);
}

/// A domain's points, numbered from 0 in its order. Those that differ only in the last index are a
/// row.
template <int N>
class index_space {
 public:
  explicit index_space(const domain<N>& indices)
      : indices_{indices}, size_{static_cast<std::uint64_t>(checked_size(indices))} {
    for (int d = 1; d < N && size_ > 0; ++d) by_extent_[d] = apse_divisor_of(extent(d));
  }

  [[nodiscard]] APSE_KERNEL const domain<N>& indices() const { return indices_; }
  [[nodiscard]] APSE_KERNEL std::uint64_t size() const { return size_; }
  [[nodiscard]] APSE_KERNEL std::uint64_t width() const { return extent(N - 1); }

  [[nodiscard]] APSE_KERNEL std::uint64_t extent(int d) const {
    return static_cast<std::uint64_t>(indices_[d].size());
  }
  [[nodiscard]] APSE_KERNEL std::int64_t index_at(int d, std::uint64_t position) const {
    return indices_[d][static_cast<std::int64_t>(position)];
  }

  /// Sets all indices but the first, and returns the position of that.
  APSE_KERNEL std::uint64_t locate(std::uint64_t row, std::uint64_t column, point<N>& index) const {
    if constexpr (N == 1) return column;
    index[N - 1] = index_at(N - 1, column);
    for (int d = N - 2; d > 0; --d) {
      const std::uint64_t outer = apse_divide(row, by_extent_[d]);
      index[d] = index_at(d, row - outer * extent(d));
      row = outer;
    }
    return row;
  }
  [[nodiscard]] APSE_KERNEL point<N> at(std::uint64_t row, std::uint64_t column) const {
    point<N> index{};
    index[0] = index_at(0, locate(row, column, index));
    return index;
  }
  [[nodiscard]] APSE_KERNEL point<N> at(std::uint64_t position) const {
    const std::uint64_t row = row_of(position);
    return at(row, position - row * width());
  }

  /// Moves the first index on. Past the end it may wrap round.
  APSE_KERNEL void advance(point<N>& index, std::uint64_t positions) const {
    index[0] =
        static_cast<std::int64_t>(static_cast<std::uint64_t>(index[0]) +
                                  positions * static_cast<std::uint64_t>(indices_[0].stride()));
  }

  /// The positions of one CPU block's equal share.
  [[nodiscard]] std::pair<std::uint64_t, std::uint64_t> share_of(const apse_block& block) const {
    const std::uint64_t blocks = block.shape.grid[0];
    const auto start_of = [&](std::uint64_t index) {
      return size_ / blocks * index + std::min(index, size_ % blocks);
    };
    return {start_of(block.index[0]), start_of(block.index[0] + std::uint64_t{1})};
  }

  /// Runs that share in order, by `accumulators.call(body, index)`.
  template <index_checks kUsual = index_checks::none, class Body, class Accumulators>
  void run_share(const apse_block& block, const Body& body, Accumulators& accumulators) const {
    const auto [begin, end] = share_of(block);
    for (std::uint64_t i = begin; i < end; ++i) {
      accumulators.call(body, at(i));
      // One iteration has now checked its views, even those that the body reaches by reference.
      if (i > begin || loop_state::of_thread().ended_id != 0) continue;
      const loop_scope quickly{{.skips_sources = true}};
      if (run_quickly<kUsual>(i + 1, end, body, accumulators)) return;
    }
  }

 private:
  [[nodiscard]] APSE_KERNEL std::uint64_t row_of(std::uint64_t position) const {
    return N > 1 ? apse_divide(position, by_extent_[N - 1]) : 0;
  }

  // All is arranged for the inner loop to vectorise. The first test settles the views' checks of
  // indices, and a row's first iteration those of reach. No store can alias the local copies.
  template <index_checks kUsual, class Body, class Accumulators>
  [[gnu::flatten, gnu::noinline]] bool run_quickly(std::uint64_t begin, std::uint64_t end,
                                                   const Body& original,
                                                   Accumulators& accumulators) const {
    if (checks_on_cpu() != kUsual || !skips_sources()) return false;
    constexpr bool cheap_to_copy =
        std::is_trivially_copy_constructible_v<Body> && sizeof(Body) <= 1024;
    const std::conditional_t<cheap_to_copy, const Body, const Body&> body = original;
    Accumulators local = accumulators;
    const std::int64_t stride = indices_[N - 1].stride();
    for (std::uint64_t row = row_of(begin); begin < end; ++row) {
      const std::uint64_t column = begin - row * width();
      std::uint64_t count = std::min(width() - column, end - begin);
      begin += count;
      point<N> index = at(row, column);
      // One call serves for a row's first point, and for all points of a row with a stride.
      for (;; index[N - 1] += stride) {
        local.call(body, index);
        if (stride == 1 || --count == 0) break;
      }
      if (stride != 1) continue;
      const std::int64_t last = index[N - 1] + static_cast<std::int64_t>(count);
      while (++index[N - 1] < last) local.call(body, index);
    }
    accumulators = local;
    return true;
  }

  domain<N> indices_;
  std::uint64_t size_;
  apse_divisor by_extent_[N]{};  // NOLINT(*-c-arrays): as in point
};

}  // namespace apse::detail
