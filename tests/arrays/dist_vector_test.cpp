// Vectors, and the kernels that append to them. Every locale runs every test.
#include <apse/dist.hpp>

#include <algorithm>

#include "tests/arrays/contents.hpp"
#include "tests/arrays/dist_places.hpp"

namespace apse::test::appending {

using DistVectors = RuntimeTest;
using Index = std::int64_t;
using Vector = dist::vector<Index>;

Numbers sorted_part(const Vector& items, std::size_t k) {
  Numbers found = contents(items.items().part(k));
  std::ranges::sort(found);
  return found;
}

/// Each point counts its visit, and then sends the numbers below `count` to their owners.
void send_numbers(dist::array<Index>& visits, Vector& to, Index count) {
  forall(visits.distributed_domain(), append_to(to), views(visits),
         [=](dist::appender<Index> out, view<Index> v) {
           return [=] APSE_KERNEL(Index i) {
             if (++v[i] > 1) return;
             for (Index k = 0; k < count; ++k) out.push(k, k);
           };
         });
}

TEST_F(DistVectors, AKernelAppendsAtAnyPlace) {
  const std::vector<place> places{all_gpus().back(), here(), all_gpus().front()};
  Vector numbers{dist::cyclic(5, places)};
  numbers.append(array<Index>{70, 80}, array<int>{4, 2});
  dist::array<Index> visits(dist::block(2, places));
  send_numbers(visits, numbers, 4);
  EXPECT_EQ(sorted_part(numbers, 0), (Numbers{0, 0, 3, 3}));
  EXPECT_EQ(sorted_part(numbers, 1), (Numbers{1, 1, 70}));
  EXPECT_EQ(sorted_part(numbers, 2), (Numbers{2, 2, 80}));
  numbers.clear();
  EXPECT_TRUE(numbers.empty());
}

TEST_F(DistVectors, ALoopThatRunsOutOfRoomLosesNothingAndTakesEffectOnce) {
  constexpr Index kCount = 3000;
  const std::vector<place> places{all_gpus().back(), here().host(), all_gpus().front()};
  const auto try_on = [&](const dist::domain<1>& owners, const dist::domain<1>& points) {
    Vector numbers{owners};
    dist::array<Index> visits(points, dist::halo{1});
    send_numbers(visits, numbers, kCount);
    EXPECT_EQ(numbers.size(), 4 * kCount);
    EXPECT_EQ(reduce(op::sum, numbers.items()), 4 * kCount * (kCount - 1) / 2);
    EXPECT_EQ(contents(visits), Numbers(4, 1));
  };
  try_on(dist::block(kCount, places), dist::block(4, places));
  try_on(dist::collective(dist::block(kCount)), dist::collective(dist::block(4)));
}

/// Whichever point gets to a number first sends it.
void claim(const dist::domain<1>& points, dist::global_view<Index> taken, Vector& to) {
  forall(points, append_to(to), [=](dist::appender<Index> out) {
    return [=] APSE_KERNEL(Index) {
      for (Index k = 0; k < taken.size(); ++k) {
        if (taken.atomic(k).fetch_add(1) == 0) out.push(k, k);
      }
    };
  });
}

TEST_F(DistVectors, WhatALoopWroteThroughAGlobalViewIsUndoneToo) {
  const dist::domain<1> owners = dist::block(5000, gpus_in_reach());
  dist::array<Index> taken(owners);
  Vector numbers{owners};
  claim(dist::block(3, gpus_in_reach()), taken.global(), numbers);
  EXPECT_EQ(numbers.size(), 5000);
  EXPECT_EQ(reduce(op::sum, taken == 3), 5000);
}

TEST_F(DistVectors, OnlyTheSliceThatALoopViewsIsUndone) {
  dist::array<Index> a(dist::block(3, {here()}));
  Vector numbers{dist::block(1, {here()})};
  const auto viewed = a[range{1}].global();
  const std::uint64_t hidden = ~a.part(0)[range{2, 3}].ptr().addr;
  forall(dist::block(1, {here()}), append_to(numbers), [=](dist::appender<Index> out) {
    return [=](Index) {
      viewed[0] += 1;
      *reinterpret_cast<Index*>(~hidden) += 1;  // As another task might.
      for (Index k = 0; k < 2000; ++k) out.push(0, k);
    };
  });
  EXPECT_EQ(contents(a), (Numbers{1, 0, 2}));
}

TEST_F(DistVectors, AnIndexOutsideIsNamedAndChangesNothing) {
  Vector numbers{dist::block(3)};
  numbers.append(array<Index>{7}, array<Index>{0});
  dist::array<Index> visits(dist::block(1));
  EXPECT_TRUE(
      throws([&] { send_numbers(visits, numbers, 4); }, APSE_ERR_INVALID, {"index 3", "[0, 3)"}));
  EXPECT_EQ(contents(numbers.items()), Numbers{7});
  EXPECT_EQ(contents(visits), Numbers{0});
}

void count_through_a_pointer(Vector& to, global_ptr<Index> count) {
  forall(dist::block(1), append_to(to), [=](dist::appender<Index> out) {
    return [=] APSE_KERNEL(Index /*i*/) { out.push(0, kernel::atomic_add(count.local(), 1)); };
  });
}

TEST_F(DistVectors, ALoopThatCouldNotBeUndoneIsRefused) {
  Vector numbers{dist::block(1)};
  array<Index> count(1);
  EXPECT_TRUE(throws([&] { count_through_a_pointer(numbers, global_ptr_to(count)); },
                     APSE_ERR_INVALID, {"global_ptr", "global view"}));
  EXPECT_EQ(count[0], 0);
}

void move_to_remainders(Vector& numbers, Index divisor) {
  numbers.exchange([=] { return [=] APSE_KERNEL(Index item) { return item % divisor; }; });
}

TEST_F(DistVectors, ItemsMoveToTheOwnersThatAFunctionNames) {
  Vector numbers{dist::block(3, some_gpus(3))};
  numbers.append(array<Index>{1, 2, 3, 4, 5}, array<Index>(5, 2));
  move_to_remainders(numbers, 2);
  EXPECT_EQ(contents(numbers.items()), (Numbers{2, 4, 1, 3, 5}));
  EXPECT_EQ(sorted_part(numbers, 0), (Numbers{2, 4}));
  EXPECT_EQ(sorted_part(numbers, 2), Numbers{});
}

TEST_F(DistVectors, AnyAppendsAndExchangesAgreeWithAListForEachOwner) {
  for (int seed = 0; seed < (locale_count() == 1 && !is_slow_run() ? 20 : 3); ++seed) {
    Dice dice{100 * here().locale() + seed};
    const Index size = dice.between(1, 700);
    const dist::domain<1> owners = any_cuts(dice, domain{size}, any_places(dice));
    Vector numbers{owners};
    std::vector<std::pair<Index, Index>> model;  // Each item, and the index of its owner.
    for (int step = 0; step < 4; ++step) {
      const Index count = dice.between(1, size);
      if (dice.one_in(3)) {
        move_to_remainders(numbers, count);
        for (auto& [item, index] : model) index = item % count;
        continue;
      }
      dist::array<Index> visits(dist::block(dice.between(0, 5), any_places(dice)));
      send_numbers(visits, numbers, count);
      for (const Index k : range{visits.size() * count}) model.emplace_back(k % count, k % count);
    }
    for (std::size_t k = 0; const auto& part : owners.parts()) {
      Numbers expected;
      for (const auto& [item, index] : model) {
        if (part.indices[0].contains(index)) expected.push_back(item);
      }
      std::ranges::sort(expected);
      ASSERT_EQ(sorted_part(numbers, k++), expected) << "seed " << seed;
    }
  }
}

}  // namespace apse::test::appending
