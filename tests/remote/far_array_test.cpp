// Arrays that another locale uses or holds give the same results as within one locale.
#include <atomic>
#include <optional>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

#include "tests/arrays/contents.hpp"
#include "tests/remote/remote_test.hpp"

namespace apse::test {
namespace {

using FarArrays = RemoteTest;
using Lent = array<std::int64_t>;

TEST_F(FarArrays, MayBeSwappedWhileTheyAreLent) {
  Lent a = array_on(gpu_of(here().locale()), 3, 1);
  Lent b = array_on(here(), 3, 2);
  const auto exchange = [](Lent& x, Lent& y) { std::swap(x, y); };
  on(gpu_of(next_locale()), exchange, a, b);
  EXPECT_EQ(read_numbers(a), Numbers(3, 2));
  EXPECT_EQ(read_numbers(b), Numbers(3, 1));
  begin_on(host_of(next_locale()), exchange, a, b);
  fence();
  EXPECT_EQ(read_numbers(a), Numbers(3, 1));

  const auto step = [](Lent& x) {
    Lent next(3, 5);
    std::swap(x, next);
  };
  on(host_of(next_locale()), step, b);
  EXPECT_EQ(read_numbers(b), Numbers(3, 5));
}

TEST_F(FarArrays, ASliceFollowsItsElementsThroughASwap) {
  Lent a(2, 1);
  Lent b = array_on(gpu_of(here().locale()), 3, 2);
  Lent c;
  const slice<std::int64_t> of_a = a[all];
  const auto rotate = [](Lent& x, Lent& y, Lent& z) {
    std::swap(x, y);
    std::swap(y, z);
  };
  on(host_of(next_locale()), rotate, a, b, c);
  of_a.fill(7);
  EXPECT_EQ(read_numbers(a), Numbers(3, 2));
  EXPECT_TRUE(a.where().is_gpu());
  EXPECT_TRUE(b.empty());
  EXPECT_EQ(read_numbers(c), Numbers(2, 7));
}

TEST_F(FarArrays, ASliceOfOneThatIsGoneIsRefusedWhereverItWouldBeUsed) {
  const place there = gpu_of(next_locale());
  Lent far = on(there, [] { return Lent(3, 1); });
  const slice<std::int64_t> stale = far[all];
  on(there, [stale] { stale.fill(2); });
  far = on(there, [] { return Lent(3, 5); });
  const Lent next_owner = on(there, [] { return Lent(3, 7); });
  EXPECT_TRUE(throws([&] { stale.fill(9); }, APSE_ERR_STATE, {"replaced"}));
  EXPECT_TRUE(throws([&] { on(there, [stale] { stale.fill(9); }); }, APSE_ERR_STATE, {"replaced"}));
  EXPECT_EQ(read_numbers(next_owner), Numbers(3, 7));
}

TEST_F(FarArrays, ALoanThatCannotBeReturnedIsAnErrorAndWritesNothing) {
  SKIP_IF_ALONE();
  static Lent kept;
  const place there = host_of(next_locale());
  Lent two(2, 2);
  Lent three(3, 3);
  const auto exchange = [](Lent& x, Lent& y) { std::swap(x, y); };
  begin_on(there, exchange, two, three);
  EXPECT_TRUE(throws(fence, APSE_ERR_INVALID, {"has lent", "[0, 2)", "[0, 3)"}));
  const auto keep = [](Lent& x) { kept = std::move(x); };
  EXPECT_TRUE(throws([&] { on(there, keep, two); }, APSE_ERR_INVALID, {"outlives the body"}));
  on(there, [] { static_cast<void>(Lent{std::move(kept)}); });
  EXPECT_EQ(read_numbers(two), Numbers(2, 2));
  EXPECT_EQ(read_numbers(three), Numbers(3, 3));
}

TEST_F(FarArrays, StaySwappedIfTheBodyThenThrows) {
  Lent a(3, 1);
  Lent b(3, 2);
  const auto exchange = [](Lent& x, Lent& y) {
    std::swap(x, y);
    throw std::runtime_error{"swapped"};
  };
  EXPECT_THROW(on(host_of(next_locale()), exchange, a, b), std::exception);
  EXPECT_EQ(read_numbers(a), Numbers(3, 2));
  EXPECT_EQ(read_numbers(b), Numbers(3, 1));
}

TEST_F(FarArrays, AnEmptyOneTakesWhatTheBodyAssigns) {
  const auto fill = [](const Lent& from, Lent& copied, Lent& moved, Lent& /*untouched*/) {
    copied = from;
    moved = Lent(3, 7);
    return 42;
  };
  for (const place there : {host_of(next_locale()), gpu_of(next_locale())}) {
    Lent copied;
    Lent moved;
    Lent untouched;
    EXPECT_EQ(on(there, fill, Lent(2, 1), copied, moved, untouched), 42);
    EXPECT_EQ(contents(copied), Numbers(2, 1));
    EXPECT_EQ(contents(moved), Numbers(3, 7));
    EXPECT_EQ(moved.where(), there.is_host() ? here().host() : there);
    EXPECT_TRUE(untouched.empty());
  }
}

TEST_F(FarArrays, AnEmptyOneStaysFilledIfTheBodyThenThrows) {
  const auto fill = [](Lent& out, bool in_a_task) {
    out = Lent(3, 7);
    const auto fail = [](std::int64_t /*index*/) { throw error{APSE_ERR_LIMIT, "filled"}; };
    in_a_task ? coforall(1, fail) : fail(0);
  };
  for (const bool in_a_task : {false, true}) {
    Lent out;
    EXPECT_TRUE(throws([&] { on(host_of(next_locale()), fill, out, in_a_task); }, APSE_ERR_LIMIT,
                       {"filled"}));
    EXPECT_EQ(contents(out), Numbers(3, 7));
  }
}

TEST_F(FarArrays, ABranchCannotFillAnEmptyOne) {
  SKIP_IF_ALONE();
  Lent empty;
  begin_on(
      host_of(next_locale()), [](Lent& out) { out = Lent(3, 7); }, empty);
  EXPECT_TRUE(throws(fence, APSE_ERR_INVALID, {"filled it in a begin_on"}));
}

TEST_F(FarArrays, CannotBeKeptFromInsideAContainer) {
  SKIP_IF_ALONE();
  using Nested = std::vector<std::optional<std::pair<int, Lent>>>;
  static Nested kept;
  const place there = host_of(next_locale());
  const Nested nested(1, std::pair{0, Lent(2, 1)});
  const auto keep = [](Nested given) { kept = std::move(given); };
  EXPECT_TRUE(
      throws([&] { on(there, keep, Nested{nested}); }, APSE_ERR_INVALID, {"outlives the body"}));
  on(there, keep, nested);  // A copy may stay.
  EXPECT_EQ(on(there, [] { return std::exchange(kept, {}).front()->second[0]; }), 1);
}

TEST_F(FarArrays, OutliveTheirOwnersUntilTheBranchThatUsesThemEnds) {
  SKIP_IF_ALONE();
  static std::atomic<bool> may_read{false};
  may_read = false;
  barrier();
  const place there = host_of(next_locale());
  const auto join = [](const Lent& first, const std::vector<Lent>& others, Lent& to) {
    while (!may_read) std::this_thread::yield();
    to[range{2}] = first;
    to[range{2, 4}] = others.front();
  };
  Lent joined(4, 0);
  {
    const std::vector<Lent> scoped(1, Lent(2, 2));
    begin_on(there, join, Lent(2, 1), scoped, joined);
  }
  const std::vector<Lent> reusers(4, Lent(2, 9));
  const std::uint64_t live = pool_stats(here()).live_blocks;
  on(there, [] { may_read = true; });
  fence();
  EXPECT_EQ(read_numbers(joined), (Numbers{1, 1, 2, 2}));
  EXPECT_EQ(pool_stats(here()).live_blocks, live - 2);

  begin_on(
      there, [](const Lent&) { throw std::runtime_error{"too late"}; }, Lent(2, 1));
  EXPECT_TRUE(throws(fence, APSE_ERR_USER, {"too late"}));
  EXPECT_EQ(pool_stats(here()).live_blocks, live - 2);
}

TEST_F(FarArrays, AreReducedScannedAndSortedWhereTheyLive) {
  for (const place there : {host_of(next_locale()), gpu_of(next_locale())}) {
    Lent keys = on(there, [] { return Lent{3, 9, 1, 2}; });
    Lent values{30, 90, 10, 20};
    EXPECT_EQ(reduce(op::sum, keys[range{4}.by(2)]), 4);
    sort_by_key(keys, values);
    EXPECT_EQ(contents(values), (Numbers{10, 20, 30, 90}));
    sort(keys[range{3}], order::descending);
    exclusive_scan(op::sum, values, keys);
    EXPECT_EQ(contents(values), (Numbers{0, 3, 5, 6}));
    inclusive_scan(op::sum, keys, values);
    EXPECT_EQ(contents(keys), (Numbers{0, 3, 8, 14}));
  }
  EXPECT_EQ(reduce(op::product, Lent{}), 1);
}

}  // namespace
}  // namespace apse::test
