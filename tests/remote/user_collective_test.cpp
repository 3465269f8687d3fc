#include <apse/dist.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <optional>

#include "runtime/collective/rounds.hpp"
#include "tests/arrays/contents.hpp"
#include "tests/remote/remote_test.hpp"

namespace apse::test {
namespace {

class UserCollective : public RemoteTest {
 protected:
  static constexpr std::size_t kMoreThanARound = impl::collective::Rounds::kRoundBytes + 24;

  static int me() { return here().locale(); }
  static int last() { return locale_count() - 1; }
  static std::size_t locales() { return static_cast<std::size_t>(locale_count()); }
  static Bytes of_locale(int locale, std::size_t bytes) {
    return pattern(bytes, static_cast<unsigned>(locale));
  }

  /// Neighbours differ, and two turns give each locale both kinds.
  static place own_place(int turn) { return (me() + turn) % 2 == 0 ? here().host() : gpu_of(me()); }

  template <class T>
  static array<T> placed(int turn, const std::vector<T>& values) {
    array<T> copy =
        on(own_place(turn), [&] { return array<T>(std::ssize(values), uninitialized); });
    global_ptr<T>{copy.ptr()}.put(values);
    return copy;
  }

  template <class T>
  static std::vector<T> contents(const array<T>& from) {
    std::vector<T> values(static_cast<std::size_t>(from.size()));
    global_ptr<T>{from.ptr()}.get(values);
    return values;
  }
};

TEST_F(UserCollective, BroadcastsBetweenAnyKindsOfMemory) {
  for (const int turn : {0, 1}) {
    const int root = turn * last();
    for (const std::size_t bytes : {std::size_t{0}, std::size_t{3}, kMoreThanARound}) {
      array buffer = placed(turn * (1 + root), of_locale(me(), bytes));
      broadcast(buffer, root);
      EXPECT_TRUE(contents(buffer) == of_locale(root, bytes)) << bytes;
    }
    EXPECT_EQ(broadcast_value(me(), root), root);
  }
}

TEST_F(UserCollective, GathersInTheOrderOfTheLocales) {
  for (const std::size_t bytes : {std::size_t{0}, std::size_t{5}, kMoreThanARound / locales()}) {
    Bytes expected;
    for (int locale = 0; locale <= last(); ++locale) {
      const Bytes part = of_locale(locale, bytes);
      expected.insert(expected.end(), part.begin(), part.end());
    }
    array all = placed(0, Bytes(expected.size()));
    all_gather(all, placed(1, of_locale(me(), bytes)));
    EXPECT_TRUE(contents(all) == expected) << bytes;

    const array in_place = placed(1, Bytes(expected.size()));
    const apse_ptr own = in_place.ptr() + static_cast<std::size_t>(me()) * bytes;
    ASSERT_OK(apse_put(own, of_locale(me(), bytes).data(), bytes));
    ASSERT_OK(apse_all_gather(in_place.ptr(), own, bytes));
    EXPECT_TRUE(contents(in_place) == expected) << bytes;
  }
}

TEST_F(UserCollective, TakesAnyArraySliceOrViewAndLeavesItsGapsAlone) {
  const int own = me() + 1;
  const int sum = locale_count() * (locale_count() + 1) / 2;
  for (const int turn : {0, 1}) {
    auto table = on(own_place(turn), [=] { return array<int, 2>(domain{2, 3}, own); });
    const auto left = table.select(all, range{2}).view();
    all_reduce(op::sum, left, left);
    EXPECT_EQ(test::contents(table), (std::vector{sum, sum, own, sum, sum, own}));
    broadcast(table.select(all, 2).strided_view(), last());
    broadcast(table.select(0, range{3}.by(2)), 0);
    table.select(1, range{1}).fill(me());
    broadcast(table, 0);
    const int top = last() + 1;
    EXPECT_EQ(test::contents(table), (std::vector{sum, sum, top, 0, sum, top}));

    array<int, 2> columns(domain{2, locale_count()});
    all_gather(columns[all].transposed(), std::array{own, -own});
    EXPECT_EQ(columns(0, last()), top);
    EXPECT_EQ(columns(1, 0), -1);
  }
}

TEST_F(UserCollective, TakesArraysOfOtherLocalesAndDistributedOnes) {
  array<int> far = on(gpu_of(next_locale()), [own = me()] { return array<int>(5, own); });
  dist::array<int> spread(dist::cyclic(5), -1);
  all_reduce(op::max, spread, far);
  EXPECT_EQ(test::contents(spread), std::vector(5, last()));
  broadcast(far, 0);
  EXPECT_EQ(contents(far), std::vector(5, 0));
}

TEST_F(UserCollective, SendsValuesThatCannotBeSearchedForPointers) {
  EXPECT_EQ(broadcast_value(std::optional{me()}, last()), last());
}

TEST_F(UserCollective, GathersBools) {
  std::vector<bool> expected(locales(), false);
  expected.back() = true;
  EXPECT_EQ(all_gather(me() == last()), expected);
}

TEST_F(UserCollective, ReducesWithEveryOperator) {
  const auto expect_like_a_loop = [&]<class T>(T own, op how, auto combine) {
    const std::vector<T> all = all_gather(own);
    T expected = all.front();
    for (std::size_t i = 1; i < all.size(); ++i)
      expected = static_cast<T>(combine(expected, all[i]));
    EXPECT_EQ(all_reduce(how, own), expected) << static_cast<int>(how) << " on " << sizeof(T);
  };
  const int own = 5 - 7 * me();
  expect_like_a_loop(static_cast<std::uint8_t>(own), op::sum, std::plus{});
  expect_like_a_loop(static_cast<std::int16_t>(own), op::min, std::ranges::min);
  expect_like_a_loop(static_cast<std::uint32_t>(own), op::max, std::ranges::max);
  expect_like_a_loop(std::int64_t{own}, op::product, std::multiplies{});
  expect_like_a_loop(own, op::bit_and, std::bit_and{});
  expect_like_a_loop(own, op::bit_or, std::bit_or{});
  expect_like_a_loop(own, op::bit_xor, std::bit_xor{});
  expect_like_a_loop(static_cast<float>(own), op::min, std::ranges::min);
  expect_like_a_loop(own / 4.0, op::product, std::multiplies{});
  EXPECT_TRUE(all_reduce(op::sum, me() == last()));
  EXPECT_TRUE(std::isnan(all_reduce(op::max, me() == last() ? std::nan("") : 1.0)));
}

TEST_F(UserCollective, ReducesLargeArraysWithBoundedStaging) {
  constexpr std::size_t kCount = 3 * kMoreThanARound / sizeof(std::int64_t);
  const std::int64_t sum = std::int64_t{locale_count()} * (locale_count() + 1) / 2;
  array<std::int64_t> numbers = array_on(gpu_of(me()), kCount, me() + 1);
  const global_ptr<std::int64_t> first{numbers.ptr()};
  (first + (kCount - 1)).put(-1);
  const auto staging = [] {
    apse_pool_stats stats = APSE_POOL_STATS_INIT;
    check(apse_get_pool_stats(here().host(), &stats));
    return stats.scratch_bytes;
  };
  const std::uint64_t before = staging();
  all_reduce(op::sum, numbers, numbers);
  EXPECT_LT(staging() - before, kCount * sizeof(std::int64_t));

  std::vector<std::int64_t> expected(kCount, sum);
  expected.back() = -locale_count();
  EXPECT_TRUE(contents(numbers) == expected);
}

TEST_F(UserCollective, ASumHasTheSameBitsEverywhereAndEveryTime) {
  std::vector<float> own(100);
  for (std::size_t i = 0; i < own.size(); ++i) {
    own[i] = std::pow(-7.3F, static_cast<float>((static_cast<int>(i) + 3 * me()) % 11)) / 3;
  }
  std::vector<float> first(own.size());
  all_reduce(op::sum, first, own);
  broadcast(first, last());
  for (const int turn : {0, 1}) {
    array sums = placed(turn, std::vector<float>(own.size()));
    all_reduce(op::sum, sums, placed(turn + 1, own));
    EXPECT_EQ(contents(sums), first);
  }
}

TEST_F(UserCollective, FollowsTheTasksKernels) {
  array<std::int64_t> numbers = array_on(gpu_of(me()), 2, 1);
  const Gate gate = new_gate();
  gate.hold(numbers.where());
  numbers.fill(2);
  // A view says by its address where it is.
  expect_to_wait_for(gate, [&] { all_reduce(op::sum, numbers.view(), numbers.view()); });
  EXPECT_EQ(read_numbers(numbers), Numbers(2, std::int64_t{2} * locale_count()));
}

TEST_F(UserCollective, OneLocalesBadArgumentFailsAllAndWritesNothing) {
  array buffer = placed(0, of_locale(me(), 64));
  const apse_ptr good = buffer.ptr();
  const auto on_last = [&](auto bad, auto otherwise) { return me() == last() ? bad : otherwise; };
  const std::string culprit = last() > 0 ? fmt::format("on locale {}", last()) : "";
  const auto expect_refusal = [&](apse_status status, std::string_view cause) {
    EXPECT_TRUE(failed(status, APSE_ERR_INVALID, {culprit, cause}));
  };
  expect_refusal(apse_broadcast(on_last(good + 8, good), 64, 0), "buffer");
  expect_refusal(apse_broadcast(good, 64, on_last(-1, 0)), "no locale -1");
  expect_refusal(apse_all_gather(on_last(apse_ptr{}, good), good + 56, 8), "destination is null");
  expect_refusal(apse_all_gather(good, on_last(good + 1, good + 56), 8), "overlaps");
  expect_refusal(apse_all_reduce(APSE_OP_SUM, APSE_TYPE_INT32, on_last(good + 9, good), good, 1),
                 "aligned");
  expect_refusal(apse_all_reduce(on_last(APSE_OP_XOR, APSE_OP_SUM), APSE_TYPE_FLOAT, good, good, 1),
                 "bitwise");
  EXPECT_TRUE(throws([&] { all_reduce(op::sum, buffer, Bytes(on_last(63U, 64U))); },
                     APSE_ERR_INVALID, {"the destination has 64 elements, and not 63"}));
  EXPECT_TRUE(contents(buffer) == of_locale(me(), 64));
  EXPECT_EQ(all_reduce(op::sum, 1), locale_count());
}

TEST_F(UserCollective, LocalesThatDisagreeAllFail) {
  SKIP_IF_ALONE();
  array buffer = placed(0, of_locale(me(), 64));
  const apse_ptr at = buffer.ptr();
  const bool is_odd_one = me() == last();
  const auto expect_dissent = [&](apse_status status, std::string_view own,
                                  std::string_view other) {
    EXPECT_TRUE(
        failed(status, APSE_ERR_INVALID, {fmt::format("on locale {}", last()), own, other}));
  };
  expect_dissent(apse_broadcast(at, is_odd_one ? 0 : 8, 0), "of 0 bytes", "of 8 bytes");
  expect_dissent(apse_broadcast(at, 8, is_odd_one ? 1 : 0), "from locale 1", "from locale 0");
  expect_dissent(apse_all_reduce(is_odd_one ? APSE_OP_MIN : APSE_OP_SUM, APSE_TYPE_INT8, at, at, 1),
                 "(min of int", "(sum of int");
  expect_dissent(is_odd_one ? apse_barrier() : apse_all_gather(at, at + 56, 8), "the barrier",
                 "an all-gather");
  EXPECT_TRUE(contents(buffer) == of_locale(me(), 64));
  EXPECT_EQ(all_reduce(op::sum, 1), locale_count());
}

TEST_F(UserCollective, AFaultHalfwayFailsAll) {
  array<std::int64_t> numbers = array_on(gpu_of(me()), kMoreThanARound / sizeof(std::int64_t), 1);
  int copies = 0;
  const auto refuse = [] {
    if (me() == last()) impl::fail(APSE_ERR_BACKEND, "the link is down");
  };
  // By messages it is in the second round, and on mapped memory between the flags.
  probe.before(Call::copy, [&] { ++copies == 2 ? refuse() : void(); });
  probe.before(Call::launch, refuse);
  EXPECT_TRUE(throws([&] { all_reduce(op::sum, numbers, numbers); }, APSE_ERR_BACKEND,
                     {"the link is down"}));
  probe.before(Call::copy, {});
  probe.before(Call::launch, {});
  EXPECT_EQ(all_reduce(op::sum, 1), locale_count());
}

TEST_F(UserCollective, FailsIfAnotherLocaleIsFinalizing) {
  SKIP_IF_ALONE();
  if (me() == 0) return;
  EXPECT_TRUE(throws([] { static_cast<void>(all_reduce(op::sum, 1)); }, APSE_ERR_COMM,
                     {"locale 0 is finalizing", "all-reduce"}));
}

}  // namespace
}  // namespace apse::test
