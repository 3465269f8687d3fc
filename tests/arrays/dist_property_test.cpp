// Random layouts, loops, expressions and atomics, against serial arrays. Every locale runs every
// test, with seeds of its own.
#include <apse/dist.hpp>

#include <numeric>

#include "tests/arrays/contents.hpp"
#include "tests/arrays/dist_places.hpp"

namespace apse::test::property {

using DistProperties = RuntimeTest;
using Index = std::int64_t;

/// The point of a box that a number stands for, counting round.
template <int N>
APSE_KERNEL point<N> point_for(Index number, const domain<N>& box) {
  point<N> index{};
  for (int d = N - 1; d >= 0; number /= box[d--].size()) index[d] = box[d][number % box[d].size()];
  return index;
}

/// Each point reads some element of `from`, writes its own of `to`, and updates some bin.
template <int N>
struct Shuffle {
  dist::global_view<Index, N> to;
  dist::global_view<const Index, N> from;
  dist::global_view<Index, N> bins;
  int operation;

  static APSE_KERNEL Index hash(const point<N>& index) {
    Index mixed = 0;
    for (int d = 0; d < N; ++d) mixed = mixed * 31 + index[d] + 100;
    return mixed;
  }

  APSE_KERNEL Index visit(const point<N>& index) const {
    const Index value = from[point_for(hash(index), from.domain())];
    to[index] += value;
    const auto bin = bins.atomic(point_for(hash(index) / 2, bins.domain()));
    if (operation == 0) bin.add(value);
    if (operation == 1) bin.min(value);
    if (operation == 2) bin.max(value);
    if (operation == 3) bin.bit_and(value);
    if (operation == 4) bin.bit_or(value);
    if (operation == 5) bin.bit_xor(value);
    if (operation == 6) static_cast<void>(bin.fetch_add(value));
    for (Index seen = 0; operation == 7;) {
      const Index found = bin.compare_exchange(seen, seen + value);
      if (found == seen) break;
      seen = found;
    }
    return value;
  }
  APSE_KERNEL void operator()(Index i, sum<Index>& total) const requires(N == 1) {
    total += visit({i});
  }
  APSE_KERNEL void operator()(Index i, Index j, sum<Index>& total) const requires(N == 2) {
    total += visit({i, j});
  }
  APSE_KERNEL void operator()(Index i, Index j, Index k, Index l, sum<Index>& total) const
      requires(N == 4) {
    total += visit({i, j, k, l});
  }
};

template <int N>
class Trial {
 public:
  Trial(int seed, Index most_size) : dice_{seed} {
    const point<N> shape = dice_.shape_within(point<N>::all(most_size));
    for (const Index first : {0, 500, 9000}) models_.emplace_back(dice_.domain_of(shape, 2), first);
    for (const Serial<N>& model : models_) arrays_.push_back(anywhere(model));
  }

  void run() {
    for (int step = 0; step < 5; ++step) {
      dice_.one_in(2) ? loop() : evaluate();
      if (dice_.one_in(2)) continue;
      // It goes first, since making the next one would wait for the loops that are queued.
      const std::size_t replaced = any();
      arrays_[replaced] = {};
      arrays_[replaced] = anywhere(models_[replaced]);
    }
    for (std::size_t k = 0; k < 3; ++k) ASSERT_EQ(contents(arrays_[k]), models_[k].values);
  }

 private:
  std::size_t any() { return static_cast<std::size_t>(dice_.between(0, 2)); }
  Index& at(std::size_t k, const point<N>& index) {
    return models_[k].values[number_of(index, models_[k].indices)];
  }
  domain<N> part_of(std::size_t k, const point<N>& shape) {
    return any_part(dice_, arrays_[k].distributed_domain(), shape);
  }
  point<N> any_shape() { return dice_.shape_within(models_[0].indices.shape()); }

  dist::array<Index, N> anywhere(const Serial<N>& model) {
    const std::vector<place> places =
        dice_.one_in(2) ? any_places(dice_) : any_gpus_in_reach(dice_);
    dist::array<Index, N> made(any_layout(dice_, model.indices, places), uninitialized);
    made = slice_of(model);
    return made;
  }

  void loop() {
    const std::size_t to = any();
    const std::size_t from = (to + 1) % 3;
    const std::size_t bins = (to + 2) % 3;
    const domain<N> points = part_of(to, any_shape());
    const domain<N> read = part_of(from, any_shape());
    const domain<N> updated = part_of(bins, any_shape());
    if (read.empty() || updated.empty()) return;
    const Shuffle<N> body{arrays_[to].global(), arrays_[from][read].global(),
                          arrays_[bins][updated].global(), static_cast<int>(dice_.between(0, 7))};
    const std::vector<place> places =
        dice_.one_in(2) ? any_places(dice_) : any_gpus_in_reach(dice_);
    const dist::domain<N> spread = dice_.one_in(2) ? arrays_[to][points].distributed_domain()
                                                   : any_layout(dice_, points, places);
    dist::scalar<sum<Index>> total{spread};
    // A loop that recurs becomes a graph, and is queued at other locales.
    const Index repeats = dice_.one_in(3) && body.operation != 7 ? 6 : 1;
    for (Index round = 0; round < repeats; ++round)
      forall(spread, into(total), [=] { return body; });

    Index expected = 0;
    for (const point<N>& index : points_of(points)) {
      const Index value = at(from, point_for(body.hash(index), read));
      at(to, index) += repeats * value;
      Index& bin = at(bins, point_for(body.hash(index) / 2, updated));
      const Index added = bin + repeats * value;
      bin = std::array{added,
                       std::min(bin, value),
                       std::max(bin, value),
                       bin & value,
                       bin | value,
                       bin ^ (repeats % 2 * value),
                       added,
                       added}[static_cast<std::size_t>(body.operation)];
      expected += value;
    }
    if (dice_.one_in(2)) {
      ASSERT_EQ(total.value(), expected);
    }
  }

  /// Any of the three operands may be the same array, and overlap.
  void evaluate() {
    const point<N> shape = dice_.one_in(3) ? models_[0].indices.shape() : any_shape();
    const std::array k{any(), any(), any()};
    const std::array parts{part_of(k[0], shape), part_of(k[1], shape), part_of(k[2], shape)};
    const auto value = (arrays_[k[1]][parts[1]] - 3 * arrays_[k[2]][parts[2]]) % 1000;

    Serial<N> expected{parts[0], 0};
    const std::vector<point<N>> left = points_of(parts[1]);
    const std::vector<point<N>> right = points_of(parts[2]);
    for (std::size_t i = 0; i < left.size(); ++i)
      expected.values[i] = (at(k[1], left[i]) - 3 * at(k[2], right[i])) % 1000;
    if (dice_.one_in(2)) {
      ASSERT_EQ(reduce(op::sum, value),
                std::reduce(expected.values.begin(), expected.values.end()));
    }
    arrays_[k[0]][parts[0]] = value;
    models_[k[0]].assign(parts[0], expected, parts[0]);
  }

  Dice dice_;
  std::vector<Serial<N>> models_;
  std::vector<dist::array<Index, N>> arrays_;
};

TEST_F(DistProperties, AnyLoopsAndExpressionsAgreeWithSerialArrays) {
  for (int round = 0; round < (locale_count() == 1 && !is_slow_run() ? 40 : 5); ++round) {
    const int seed = 100 * here().locale() + round;
    SCOPED_TRACE("seed " + std::to_string(seed));
    ASSERT_NO_FATAL_FAILURE(Trial<1>(seed, 60).run());
    ASSERT_NO_FATAL_FAILURE(Trial<2>(seed, 11).run());
    ASSERT_NO_FATAL_FAILURE(Trial<4>(seed, 4).run());
  }
}

/// Each point's value becomes a mix of those of two others, and is added to one of a few reals.
void mix(const dist::domain<1>& points, dist::global_view<Index> to,
         dist::global_view<const Index> from, dist::global_view<double> reals) {
  forall(points, [=] {
    return [=] APSE_KERNEL(Index i) {
      const Index value = (from[(i + 1) % from.size()] + 3 * from[i * 7 % from.size()]) % 1000;
      to[i] = value;
      reals.atomic(i % reals.size()).add(0.5 * static_cast<double>(value));
    };
  });
}

// All locales have the same seeds.
TEST_F(DistProperties, StepsOfAllRanksTogetherAgreeWithSerialArrays) {
  for (int seed = 0; seed < (is_slow_run() ? 2 : 6); ++seed) {
    Dice dice{seed};
    Serial<1> model{domain{dice.between(1, 40)}, seed};
    const Index size = model.indices.size();
    const auto any_cut = [&](Index count) {
      const std::vector<place> gpus = some_gpus(static_cast<std::size_t>(dice.between(1, 6)));
      return dist::collective(dice.one_in(2) ? any_cuts(dice, domain{count}, gpus)
                                             : dist::cyclic(count, gpus));
    };
    dist::array<Index> u(any_cut(size), uninitialized);
    dist::array<Index> v(any_cut(size));
    dist::array<double> reals(any_cut(3));
    const dist::domain<1> points = any_cut(size);
    if (here().locale() == 0) u = slice_of(model);
    barrier();
    std::vector<double> expected(3);
    for (int step = 0; step < 8; ++step) {
      mix(points, v.global(), u.global(), reals.global());
      u.swap(v);
      const Numbers before = model.values;
      for (std::size_t i = 0; i < before.size(); ++i) {
        model.values[i] =
            (before[(i + 1) % before.size()] + 3 * before[i * 7 % before.size()]) % 1000;
        expected[i % 3] += 0.5 * static_cast<double>(model.values[i]);
      }
    }
    v = {};
    EXPECT_EQ(contents(u), model.values) << "seed " << seed;
    EXPECT_EQ(contents(reals), expected) << "seed " << seed;
  }
}

void copy_plane(const dist::slice<Index, 2>& to, dist::global_view<const Index, 2> from) {
  const auto out = to.global();
  forall(to.distributed_domain(),
         [=] { return [=] APSE_KERNEL(Index i, Index j) { out(i, j) = from(i, j) + 1; }; });
}

TEST_F(DistProperties, SlicesThatDropAndTurnDimensionsWorkInLoops) {
  for (int seed = 0; seed < 12; ++seed) {
    Dice dice{seed};
    const Serial<3> model{domain{5, 5, 5}, 0};
    std::vector<dist::array<Index, 3>> cubes;
    for (int k = 0; k < 2; ++k) {
      const std::vector<place> places = any_places(dice);
      cubes.emplace_back(any_layout(dice, model.indices, places)) = slice_of(model);
    }
    const Index plane = dice.between(0, 4);
    copy_plane(cubes[0].select(all, plane, all).transposed(),
               cubes[1].select(plane, all, all).global());
    Numbers expected = model.values;
    for (const point<2>& at : points_of(domain{5, 5})) {
      expected[number_of<3>({at[1], plane, at[0]}, model.indices)] =
          model.values[number_of<3>({plane, at[0], at[1]}, model.indices)] + 1;
    }
    ASSERT_EQ(contents(cubes[0]), expected) << "seed " << seed;
  }
}

}  // namespace apse::test::property
