// Loops over distributed domains. Every locale runs every test.
#include <apse/dist.hpp>

#include <chrono>
#include <memory>
#include <thread>

#include "tests/arrays/contents.hpp"
#include "tests/arrays/dist_places.hpp"

namespace apse::test::spread {

using DistForall = RuntimeTest;
using Index = std::int64_t;

Index code_of(place where) { return 100 * where.locale() + where.sublocale(); }

/// Adds to each element which place ran it, and the table's entry.
void sign(const dist::domain<1>& points, dist::array<Index>& marks,
          const dist::array<Index>& table) {
  forall(points, views(marks, table), [](strided_view<Index> out, view<const Index> entries) {
    const Index code = code_of(here());
    return [=] APSE_KERNEL(Index i) { out[i] += code + entries[0]; };
  });
}

TEST_F(DistForall, RunsEachIndexOnceWhereItLives) {
  for (int seed = 0; seed < 10; ++seed) {
    Dice dice{seed};
    const std::vector<place> places = any_places(dice);
    const range indices = range{-3, 17}.by(dice.between(1, 3));
    const dist::domain<1> points =
        seed % 2 == 0 ? dist::block(indices, places) : dist::cyclic(indices, places);
    dist::array<Index> marks(points);
    sign(points, marks, dist::array<Index>(dist::replicated(1, places), 5000));

    const Numbers found = contents(marks);
    for (const dist::part<1>& each : points.parts()) {
      for (const Index i : each.indices[0]) {
        ASSERT_EQ(found[number_of<1>({i}, indices)], 5000 + code_of(each.where)) << "seed " << seed;
      }
    }
  }
}

TEST_F(DistForall, AnArrayThatLivesElsewhereIsRefused) {
  const std::vector<place> places{all_gpus()[0], all_hosts().back()};
  dist::array<Index> marks(dist::cyclic(6, places));
  const dist::array<Index> table(dist::replicated(1, places), 1);
  EXPECT_TRUE(throws([&] { sign(dist::block(6, places), marks, table); }, APSE_ERR_INVALID,
                     {"GPU 0 of locale 0 runs [0, 3)", "local_part"}));
  EXPECT_EQ(contents(marks), Numbers(6, 0));
}

TEST_F(DistForall, ABodyThatCannotTravelRunsNowhere) {
  const dist::domain<1> points = dist::block(40, all_hosts());
  dist::array<Index> a(points);
  const auto one = std::make_shared<Index>(1);
  const auto run = [&] {
    for_each_part(points, views(a), [one](domain<1>, slice<Index> part) { part.fill(*one); });
  };
  if (locale_count() == 1) {
    run();
  } else {
    EXPECT_TRUE(throws(run, APSE_ERR_INVALID, {"another process"}));
  }
  EXPECT_EQ(contents(a), Numbers(40, locale_count() == 1 ? 1 : 0));
}

TEST_F(DistForall, ALocalPartMayHaveOtherIndices) {
  const std::vector<place> places = some_gpus(3);
  const dist::domain<1> points = dist::block(3, places);
  dist::array<Index, 2> wide(dist::block(domain{2, 7}, places, {1, 0}));
  for_each_part(points, views(local_part(wide)),
                [](domain<1> own, slice<Index, 2> part) { part.fill(own[0].first()); });
  EXPECT_EQ(contents(wide.select(1, all)), (Numbers{0, 0, 0, 1, 1, 2, 2}));
}

void fill_behind_and_add(const Gate& gate, dist::array<Index>& a, dist::array<Index>& ones) {
  forall(a.distributed_domain(), views(a, with_halo(ones)),
         [&](slice<Index> part, view<const Index> in) {
           gate.hold(here());
           part.fill(5);
           const view<Index> out = part.view();
           return [=] APSE_KERNEL(Index i) { out[i] += in[i - 1]; };
         });
}

TEST_F(DistForall, TheCoreAndTheRimFollowWhatTheBinderQueued) {
  if (locale_count() > 1) GTEST_SKIP() << "the gate is this locale's";
  const dist::domain<1> points = dist::block(4, {gpu(0)});
  dist::array<Index> a(points);
  dist::array<Index> ones(points, 1, dist::halo{1}.periodic());
  const Gate gate = new_gate();
  const std::jthread opener{[&] {
    std::this_thread::sleep_for(std::chrono::milliseconds{50});  // A chance to overtake.
    gate.open();
  }};
  fill_behind_and_add(gate, a, ones);
  EXPECT_EQ(contents(a), Numbers(4, 6));
}

struct Totals {
  sum<Index> total;
  minloc<Index, 2> least;
};

/// Weighs a box around each point, so that a cell from the wrong place or sweep shows.
struct Blur {
  view<const Index, 2> in;
  view<Index, 2> out;
  point<2> reach;

  APSE_KERNEL void operator()(Index i, Index j, sum<Index>& total, minloc<Index, 2>& least) const {
    Index value = 0;
    for (Index di = -reach[0]; di <= reach[0]; ++di) {
      for (Index dj = -reach[1]; dj <= reach[1]; ++dj)
        value = (3 * value + in(i + di, j + dj)) % 97;
    }
    out(i, j) = value;
    total += value;
    least.take(value, i, j);
  }
};

Totals blur(dist::array<Index, 2>& from, dist::array<Index, 2>& to, point<2> reach) {
  Totals found;
  forall(to.distributed_domain(), views(with_halo(from), to), with(found.total, found.least),
         [=](view<const Index, 2> in, view<Index, 2> out) {
           return Blur{in, out, reach};
         });
  return found;
}

Totals blur(array<Index, 2>& cells, point<2> reach, const dist::halo& border) {
  const domain<2> whole = cells.domain();
  array<Index, 2> padded(whole.expand(reach), 0);
  for (const point<2>& index : points_of(padded.domain())) {
    point<2> source = index;
    for (const int d : {0, 1}) {
      const Index size = whole[d].size();
      const Index position = (index[d] - whole[d].first() + 4 * size) % size;
      if (border.is_periodic(d)) source[d] = whole[d][position];
    }
    if (whole.contains(source)) padded(index[0], index[1]) = cells(source[0], source[1]);
  }
  Totals found;
  const Blur serial{padded.view(), cells.view(), reach};
  for (const point<2>& at : points_of(whole)) serial(at[0], at[1], found.total, found.least);
  return found;
}

TEST_F(DistForall, AnyStencilAndItsReductionsAgreeWithASerialLoop) {
  for (int round = 0; round < 20; ++round) {
    const int seed = 100 * here().locale() + round;
    SCOPED_TRACE("seed " + std::to_string(seed));
    Dice dice{seed};
    const domain<2> whole = dice.domain_of<2>({dice.between(1, 24), dice.between(1, 24)}, 1);
    const point<2> reach{dice.between(0, 3), dice.between(0, 3)};
    dist::halo border{reach};
    for (const int d : {0, 1}) border = dice.one_in(2) ? border.periodic(d) : border;

    array<Index, 2> serial(whole, uninitialized);
    for (Index& each : serial) each = dice.between(0, 96);
    const dist::domain<2> grid = dist::block(whole, any_places(dice));
    dist::array<Index, 2> now(grid, border);
    dist::array<Index, 2> next(grid, border);
    now = serial;
    for (int sweep = 0; sweep < 3; ++sweep) {
      const Totals found = blur(now, next, reach);
      const Totals expected = blur(serial, reach, border);
      now.swap(next);
      ASSERT_EQ(found.total.value(), expected.total.value());
      ASSERT_EQ(found.least.location(), expected.least.location());
    }
    ASSERT_EQ(contents(now), contents(serial));
  }
}

TEST_F(DistForall, NothingReducesToTheIdentityAndReplicasCountOnce) {
  dist::array<Index, 2> none(dist::block(domain{5, 0}, some_gpus(2)));
  const Totals of_nothing = blur(none, none, {0, 0});
  EXPECT_EQ(of_nothing.total.value(), 0);
  EXPECT_FALSE(of_nothing.least.has_location());

  dist::array<Index, 2> copies(dist::replicated(domain{2, 3}, some_gpus(3)), 7);
  EXPECT_EQ(blur(copies, copies, {0, 0}).total.value(), 42);
}

TEST_F(DistForall, TheInteriorRunsWhileAHaloIsHeldUp) {
  if (locale_count() > 1) GTEST_SKIP() << "the gate is this locale's";
  SKIP_UNLESS_STREAMS_OVERLAP();
  const dist::domain<1> points = dist::block(20, {gpu(0), host});
  dist::array<Index> a(points, dist::halo{2});
  const Gate gate = new_gate();
  // A branch's copy into the GPU's last element, which the host's halo has to wait for.
  const array<Index> nine{9};
  begin_on(gpu(0), [&] {
    gate.hold(gpu(0));
    a.part(0)[range{9, 10}] = nine;
  });
  std::vector<std::string> seen;
  for_each_part(points, views(with_halo(a)), [&](domain<1> box, slice<const Index> part) {
    if (here().is_gpu()) return;
    // As a library would read it, with no wait of its own. The part starts at index 8.
    const Index ninth = reinterpret_cast<const Index*>(part.ptr().addr)[1];
    seen.push_back(to_string(box) + " sees " + std::to_string(ninth));
    gate.open();
  });
  EXPECT_EQ(seen, (std::vector<std::string>{"[12, 20) sees 0", "[10, 12) sees 9"}));
}

}  // namespace apse::test::spread
