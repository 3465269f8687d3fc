// Layouts, and the C ABI of distributed arrays. Every locale runs every test.
#include <apse/dist.hpp>

#include <chrono>
#include <memory>
#include <thread>

#include "runtime/dist/copy_plans.hpp"
#include "tests/arrays/contents.hpp"
#include "tests/arrays/dist_places.hpp"

namespace apse::test {
namespace {

using Layouts = RuntimeTest;

/// The number in `places` of each index's owner.
Numbers owners_of(const dist::domain<1>& spread, const std::vector<place>& places) {
  Numbers owners;
  for (const std::int64_t i : spread.indices()[0])
    owners.push_back(std::ranges::find(places, spread.owner(i)) - places.begin());
  return owners;
}

TEST_F(Layouts, EachKindNamesTheOwnerOfAnIndex) {
  const std::vector<place> two{here().gpu(0), here().host()};
  EXPECT_EQ(owners_of(dist::block(5, two), two), (Numbers{0, 0, 0, 1, 1}));
  EXPECT_EQ(owners_of(dist::cyclic(5, two), two), (Numbers{0, 1, 0, 1, 0}));
  EXPECT_EQ(owners_of(dist::block_cyclic(7, 2, two), two), (Numbers{0, 0, 1, 1, 0, 0, 1}));
  EXPECT_EQ(owners_of(dist::block_cyclic(7, 2, two).interior(1), two), (Numbers{0, 1, 1, 0, 0}));
  EXPECT_EQ(owners_of(dist::block_by({1, 3}, two), two), (Numbers{0, 1, 1, 1}));
  EXPECT_EQ(owners_of(dist::block_by({0, 2}, two), two), (Numbers{1, 1}));
  EXPECT_EQ(owners_of(dist::replicated(2, two), two), (Numbers{1, 1}));  // The task is on the host.
  EXPECT_EQ(dist::block(domain{2, 6}, two, {1, 2}).owner(1, 3), two[1]);
}

TEST_F(Layouts, ASubsetKeepsEachIndexWhereItWas) {
  for (int seed = 0; seed < 200; ++seed) {
    Dice dice{seed};
    const domain<2> whole = dice.domain_of<2>({dice.between(1, 20), dice.between(1, 9)}, 3);
    const std::vector<place> places = any_places(dice);
    const dist::domain<2> spread = any_layout(dice, whole, places);
    const dist::domain<2> fewer = spread[any_part(dice, spread, dice.shape_within(whole.shape()))];
    for (const point<2>& index : points_of(fewer.indices()))
      ASSERT_EQ(fewer.owner(index), spread.owner(index)) << "seed " << seed;
  }
}

TEST_F(Layouts, BadOnesAreNamed) {
  const auto refuses = [](auto make, std::initializer_list<std::string_view> words) {
    return throws([&] { static_cast<void>(make()); }, APSE_ERR_INVALID, words);
  };
  const std::vector<place> two = some_gpus(2);
  EXPECT_TRUE(refuses([&] { return dist::block_by({1, 2, 3}, two); }, {"3 counts for 2 places"}));
  EXPECT_TRUE(refuses([&] { return dist::block_by({4, -1}, two); }, {"block_by: count 1 is -1"}));
  EXPECT_TRUE(refuses(
      [&] {
        return dist::block_by<1>(range{9}, {{4, 4}}, two);
      },
      {"add up to 8", "has 9"}));
  EXPECT_TRUE(refuses([&] { return dist::block_cyclic(9, 0, two); }, {"block of 0"}));
  EXPECT_TRUE(refuses([&] { return dist::block_cyclic(9, 2, two).parts(); }, {"no box"}));
  EXPECT_TRUE(refuses([&] { return dist::block_cyclic(9, 2, two)[range{9}.by(2)]; }, {"skip"}));
  EXPECT_TRUE(refuses([&] { return dist::block(9, two).owner(9); }, {"9", "[0, 9)"}));
}

TEST_F(Layouts, NoDamagedBytesPassForALayoutThatCrashes) {
  const dist::domain<2> spread = dist::block_cyclic(domain{5, 4}, {2, 1}, some_gpus(4));
  apse_bytes packed{};
  ASSERT_OK(apse_layout_pack(spread.layout(), &packed));
  const std::unique_ptr<void, void (*)(void*)> owner{packed.data, std::free};
  const auto* const first = static_cast<const std::uint8_t*>(packed.data);
  int refused = 0;
  for (std::size_t at = 0; at < packed.bytes; ++at) {
    Bytes bytes(first, first + packed.bytes);
    bytes[at] ^= 0x81;
    apse_layout* layout = nullptr;
    refused += apse_layout_unpack(bytes.data(), bytes.size(), &layout) != APSE_OK ? 1 : 0;
    apse_layout_destroy(layout);
    EXPECT_NE(apse_layout_unpack(first, at, &layout), APSE_OK);
  }
  EXPECT_GT(refused, 100);
}

TEST_F(Layouts, ASliceThatIsNotOfItsArrayIsRefused) {
  dist::array<int, 2> a(dist::block(domain{3, 4}), 5);
  const int value = 7;
  const auto fill = [&](const auto& change) {
    apse_dist_slice slice = a[all].raw();
    change(slice);
    return apse_dist_fill(&slice, &value, 0);
  };
  EXPECT_TRUE(failed(fill([](auto& s) { s.array.id += 1000; }), APSE_ERR_INVALID, {"freed"}));
  EXPECT_TRUE(failed(fill([](auto& s) { s.selection.rank = 3; }), APSE_ERR_INVALID, {"2 dim"}));
  EXPECT_TRUE(failed(fill([](auto& s) { s.selection.axes[0] = 1; }), APSE_ERR_INVALID, {"2 dim"}));
  EXPECT_TRUE(failed(fill([](auto& s) { s.selection.ranges[1].count = 5; }), APSE_ERR_INVALID,
                     {"[0, 5) is not a part of"}));
  EXPECT_TRUE(failed(fill([](auto& s) { s.selection.ranges[1].stride = 0; }), APSE_ERR_INVALID,
                     {"stride of 0"}));
  EXPECT_EQ(reduce(op::sum, a), 60);
}

TEST_F(Layouts, DomainsArraysAndSlicesAreUsableOnAnyLocale) {
  const place far = all_hosts().back();
  const dist::domain<1> dealt = dist::block_cyclic(9, 2, some_gpus(3));
  dist::array<std::int64_t> made = on(
      far, [](const dist::domain<1>& indices) { return dist::array<std::int64_t>(indices, 3); },
      dealt);
  const dist::slice<std::int64_t> tail = made[range{6, 9}];
  const auto change = [tail](dist::array<std::int64_t>& whole) {
    whole[range{3}] = tail;
    tail.fill(reduce(op::sum, whole));
    return whole.distributed_domain();
  };
  EXPECT_EQ(on(all_hosts().front(), change, made).owner(8), dealt.owner(8));
  EXPECT_EQ(contents(made), (Numbers{3, 3, 3, 3, 3, 3, 27, 27, 27}));

  made = {};
  EXPECT_TRUE(throws([&] { on(far, [tail] { tail.fill(1); }); }, APSE_ERR_INVALID, {"freed"}));
}

TEST_F(Layouts, AnArrayThatIsLentIsWaitedForAndMustNotBeReplaced) {
  if (locale_count() == 1) GTEST_SKIP() << "there is one locale";
  const place next{(here().locale() + 1) % locale_count(), APSE_HOST};
  dist::array<int> a(dist::block(6));
  dist::array<int> b(dist::block(6));
  const auto fill_late = [](dist::array<int>& lent) {
    std::this_thread::sleep_for(std::chrono::milliseconds{20});  // A chance to overtake.
    lent.fill(2);
  };
  begin_on(next, fill_late, a);
  EXPECT_EQ(reduce(op::sum, a), 12);
  const auto trade = [](dist::array<int>& x, dist::array<int>& y) { x.swap(y); };
  EXPECT_TRUE(throws([&] { on(next, trade, a, b); }, APSE_ERR_INVALID, {"swapped"}));
}

// This file is built by g++, which lets a kernel capture by reference.
TEST_F(Layouts, OnlyAHostsKernelMayReferToTheOuterLambda) {
  dist::array<std::int64_t> a(dist::block(2, {here()}));
  const auto add = [&](place where, std::int64_t term) {
    forall(dist::block(2, {where}),
           [term, v = a.global()] { return [&](std::int64_t i) { v[i] += term; }; });
  };
  add(here(), 3);
  EXPECT_TRUE(throws([&] { add(here().gpu(0), 4); }, APSE_ERR_INVALID, {"capture it with [=]"}));
  EXPECT_EQ(reduce(op::sum, a), 6);
}

// A search of all pairs of so many parts would not end within the test's time limit.
TEST_F(Layouts, PlansGrowWithTheCopiesAndNotWithThePairsOfParts) {
  namespace internal = impl::distributed;
  const std::int64_t parts = is_slow_run() || locale_count() > 1 ? 4000 : 400'000;
  const auto count = static_cast<std::size_t>(parts);
  const std::vector<place> places(count, here().gpu(0));
  const auto section = [&](const dist::domain<1>& indices, std::int64_t width) {
    const internal::ArrayForm form{indices.layout()->shared, 1, 0, dist::halo{width}.raw<1>()};
    return internal::Section{std::make_shared<internal::Array>(
        internal::ArrayId{}, form, std::vector<internal::Region>(count), true)};
  };
  const internal::Section even = section(dist::block(10 * parts, places), 1);
  const internal::Section shifted =
      section(dist::block(10 * parts + 5, places)[range{5, 10 * parts + 5}], 0);
  // Each part is planned alone, from the few segments that its own positions fall into.
  std::size_t copies = 0;
  std::size_t halos = 0;
  for (std::size_t part = 0; part < count; ++part) {
    copies += internal::plan_assignment(even, part, shifted).size();
    halos += internal::halo_plan(*even.array, part, {}).incoming.size();
  }
  EXPECT_EQ(copies, count + 4);
  EXPECT_EQ(halos, 2 * count - 2);
}

// Likewise.
TEST_F(Layouts, LoopsRunOnVeryManyParts) {
  if (apse_active_backend() != APSE_BACKEND_CPU) GTEST_SKIP() << "g++ has built its kernels";
  using Index = std::int64_t;
  const Index count = is_slow_run() || locale_count() > 1 ? 4000 : 100'000;
  const dist::domain<1> points =
      dist::block(count, std::vector(static_cast<std::size_t>(count), here().gpu(0)));
  dist::array<Index> from(points, dist::halo{1});
  dist::array<Index> to(points);
  forall(points, [v = from.global(), count] { return [=](Index i) { v[count - 1 - i] = i; }; });
  forall(points.interior(1), views(to, with_halo(from)), [](view<Index> v, view<const Index> u) {
    return [=](Index i) { v[i] = u[i - 1] - u[i + 1]; };
  });
  EXPECT_EQ(reduce(op::sum, to), 2 * (count - 2));
}

}  // namespace
}  // namespace apse::test
