// Loops over domains.
#include <limits>
#include <optional>
#include <random>
#include <set>

#include "tests/kernels/kernel_test.hpp"

namespace apse::test {
namespace {

using Loops = KernelTest;

/// Adds one to the slot of each point, in the domain's order. Strangers count in an extra slot.
template <int N>
struct Visit {
  domain<N> indices;
  view<int> visits;

  template <class... Indices>
  APSE_KERNEL void operator()(Indices... index) const {
    const point<N> at{index...};
    Index slot = 0;
    for (int d = 0; d < N; ++d) slot = slot * indices[d].size() + indices[d].position_of(at[d]);
    kernel::atomic_add(&visits[indices.contains(at) ? slot : indices.size()], 1);
  }
};

/// Likewise in a loop that reduces, which has another shape.
template <int N, class... Indices>
struct VisitAndCount {
  Visit<N> visit;

  APSE_KERNEL void operator()(Indices... index, sum<Index>& count) const {
    visit(index...);
    count += 1;
  }
};

template <class... Indices>
void expect_one_visit_each_in_a_reduction(Indices... counts) {
  constexpr int kRank = sizeof...(counts);
  const domain<kRank> indices{range{-2, 2 * counts - 2}.by(2)...};
  array<int> visits(indices.size() + 1, 0);
  sum<Index> count;
  forall(indices, with(count), VisitAndCount<kRank, Indices...>{{indices, visits.view()}});
  std::vector<int> expected(static_cast<std::size_t>(indices.size()), 1);
  expected.push_back(0);
  EXPECT_TRUE(values_of(visits) == expected) << to_string(indices);
  EXPECT_EQ(count.value(), indices.size());
}

template <int N>
void expect_one_visit_each(const domain<N>& indices, std::optional<tuning> tuned = {}) {
  array<int> visits(indices.size() + 1, 0);
  const Visit<N> visit{indices, visits.view()};
  tuned ? forall(indices, *tuned, visit) : forall(indices, visit);
  const tuning options = tuned.value_or(tuning{});
  std::vector<int> expected(static_cast<std::size_t>(indices.size()), 1);
  expected.push_back(0);
  EXPECT_TRUE(values_of(visits) == expected)
      << to_string(indices) << " in blocks of " << options.block_size << " x "
      << options.iterations_per_thread;
}

template <int N>
domain<N> random_domain(std::mt19937& random, Index most) {
  const auto below = [&](Index limit) { return static_cast<Index>(random()) % limit; };
  domain<N> indices;
  for (int d = 0; d < N; ++d)
    indices[d] = range{below(most)}.at(range{below(most)}.by(1 + below(2))).shift(below(99) - 50);
  return indices;
}

TEST_F(Loops, EveryPointOfAnyDomainRunsOnceUnderAnyTuning) {
  everywhere([] {
    std::mt19937 random{6};  // NOLINT(cert-msc51-cpp)
    std::vector<std::optional<tuning>> choices{kTunings.begin(), kTunings.end()};
    choices.emplace_back();
    for (const std::optional<tuning> options : choices) {
      for (int round = 0; round < 6; ++round) {
        expect_one_visit_each(random_domain<1>(random, 3000), options);
        expect_one_visit_each(random_domain<2>(random, 150), options);
        expect_one_visit_each(random_domain<4>(random, 11), options);
      }
    }
  });
}

TEST_F(Loops, ThinDomainsAndThoseWithMoreRowsThanAGridRunWhole) {
  everywhere([] {
    expect_one_visit_each(domain{70'001, 2}, tuning{2, 1});
    if (!is_slow_run()) expect_one_visit_each(domain{1, 3, 100'001, 32});
    expect_one_visit_each(domain{5001, 2});
    expect_one_visit_each(domain{2, 5001});
    expect_one_visit_each(domain{1, 1, 300, 1});
    expect_one_visit_each(domain{5, 0});
  });
}

TEST_F(Loops, ThoseLongEnoughForSeveralPointsAThreadRunWhole) {
  if (runs_on_cpu() || is_slow_run()) GTEST_SKIP() << "only a GPU has such shapes";
  on(gpu(), [] {
    expect_one_visit_each(domain{range{-7, 9'000'001}});
    expect_one_visit_each(domain{range{9'000'001}}, tuning{0, 8});
    expect_one_visit_each(domain{range{18'000'001}.by(2)}, tuning{0, 8});
    expect_one_visit_each(domain{range{-3, 3001}.by(2), 2999});
    expect_one_visit_each(domain{3, 1'000'003});
    expect_one_visit_each(domain{1'000'003, 3});
    expect_one_visit_each(domain{range{1, 404}.by(3), 131, range{-1, 258}});
    for (const point<3> counts : {point<3>{1, 1, 7}, point<3>{2, 1009, 1013},
                                  point<3>{333, 131, 67}, point<3>{1'000'003, 1, 3}})
      expect_one_visit_each_in_a_reduction(counts[0], counts[1], counts[2]);
  });
}

struct AddNarrow {
  view<std::uint8_t> to;
  view<const float> from;

  APSE_KERNEL void operator()(Index i) const {
    to[i] = static_cast<std::uint8_t>(to[i] + static_cast<int>(from[i]));
  }
};

TEST_F(Loops, ThoseOverNarrowElementsAreRecognisedAndRunWhole) {
  if (runs_on_cpu() || is_slow_run()) GTEST_SKIP() << "only a GPU has such shapes";
  on(gpu(), [] {
    constexpr Index kCount = 9'000'013;
    array<std::uint8_t> to(kCount + 512, 0);
    const array<float> from(to.size(), 1.0F);
    const AddNarrow body{to.view(), from.view()};
    const detail::captured_views found =
        detail::loop_body<detail::line_walk>{body}.hints(kCount).views;
    EXPECT_EQ(found.count, 2);
    EXPECT_EQ(found.widest_element, sizeof(float));
    forall(kCount, body);
    std::vector<std::uint8_t> expected(kCount, 1);
    expected.resize(kCount + 512);
    EXPECT_TRUE(values_of(to) == expected);
  });
}

TEST(Grids, ALineGetsManyPointsAThreadOnlyWhereThatPays) {
  constexpr Index kUnits = 100;
  const auto points_a_thread = [](Index load, Index stride, std::uint64_t element_bytes) {
    const Index blocks = load * kUnits;
    detail::line_walk walk{range{blocks * 256 * stride}.by(stride)};
    const apse_shape shape = walk.lay_out({.threads = 256,
                                           .most_blocks = 1U << 22U,
                                           .compute_units = kUnits,
                                           .body = {true, {1, element_bytes}}});
    return walk.runs > 0 ? 8 : blocks / shape.grid[0];
  };
  EXPECT_EQ(points_a_thread(20, 1, 4), 1);
  EXPECT_EQ(points_a_thread(32, 1, 4), 2);
  EXPECT_EQ(points_a_thread(32, 1, 1), 4);
  EXPECT_EQ(points_a_thread(64, 1, 4), 4);
  EXPECT_EQ(points_a_thread(1024, 1, 8), 8);
  EXPECT_EQ(points_a_thread(1024, 1, 24), 2);
  EXPECT_EQ(points_a_thread(1024, 3, 4), 2);
}

TEST(Grids, ADomainThatNoneCoversIsHalvedUntilEachPieceFits) {
  const auto points_in_pieces = [](const domain<3>& indices) {
    Index points = 0;
    std::vector pending{detail::tile_walk<3>{indices}};
    while (!pending.empty()) {
      detail::tile_walk<3> walk = pending.back();
      pending.pop_back();
      const apse_shape shape = walk.lay_out({128, 0, 1000, 1});
      if (walk.needs_halving()) {
        pending.insert(pending.end(), {walk.half(0), walk.half(1)});
        continue;
      }
      EXPECT_LE(shape.grid[1], 65'535U);
      EXPECT_GE(std::uint64_t{shape.grid[0]} * shape.block[0], walk.space.width());
      EXPECT_GE(std::uint64_t{shape.grid[1]} * shape.block[1], walk.rows);
      EXPECT_GE(std::uint64_t{walk.rows} * walk.rounds * walk.columns, walk.space.size());
      points += walk.space.indices().size();
    }
    return points;
  };
  for (const domain<3>& indices : {domain{1, 1, 5'000'000'001}, domain{3, 5'000'000'001, 1},
                                   domain{range{999}.by(2), 777, 300'001}}) {
    EXPECT_EQ(points_in_pieces(indices), indices.size()) << to_string(indices);
  }
}

TEST_F(Loops, AnIllegalTuningIsRefusedEverywhere) {
  everywhere([] {
    EXPECT_TRUE(throws(
        [] {
          expect_one_visit_each(domain{9}, tuning{1025, 0});
        },
        APSE_ERR_INVALID, {"block_size of 1025"}));
    EXPECT_TRUE(throws(
        [] {
          expect_one_visit_each(domain{9}, tuning{0, -1});
        },
        APSE_ERR_INVALID, {"-1 iterations_per_thread"}));
  });
}

TEST(Divisor, AgreesWithDivisionUpToTwoToThe63) {
  std::mt19937_64 random{6};  // NOLINT(cert-msc51-cpp)
  for (int round = 0; round < 10'000; ++round) {
    const std::uint64_t by = std::max<std::uint64_t>(random() >> (1 + round % 63), 1);
    const std::uint64_t most = std::numeric_limits<Index>::max();
    for (const std::uint64_t number : {random() >> 1, most, most / by * by, most / by * by - 1})
      ASSERT_EQ(apse_divide(number, apse_divisor_of(by)), number / by) << number << " / " << by;
  }
}

/// Each index around a multiple of 2^31 adds one to its own slot.
struct CountLandmarks {
  Index* hits;

  APSE_KERNEL void operator()(Index i) const {
    const Index shifted = i + 8;
    if ((shifted & 0x7fff'fff0) == 0) ++hits[(shifted >> 31) * 16 + (shifted & 15)];
  }
};

TEST_F(Loops, MoreThanTwoToThe32IndicesAllRunAndReduce) {
  if (is_slow_run()) GTEST_SKIP() << "too long under a sanitizer";
  if (runs_on_cpu() && host.gpu_count() > 1) GTEST_SKIP() << "once is enough";
  on(gpu(), [] {
    constexpr Index kCount = (Index{1} << 32) + 5;
    sum<Index> count;
    max<Index> largest;
    forall(kCount, with(count, largest), CountAndLargest{});
    EXPECT_EQ(count.value(), kCount);
    EXPECT_EQ(largest.value(), kCount - 1);

    array<Index> hits(48, 0);
    forall(kCount, CountLandmarks{hits.view().data()});
    // From index 0, through both sides of 2^31 and 2^32, to 2^32 + 4.
    Numbers expected(48, 0);
    std::fill(expected.begin() + 8, expected.begin() + 32 + 8 + 5, 1);
    EXPECT_EQ(values_of(hits), expected);
  });
}

}  // namespace
}  // namespace apse::test
