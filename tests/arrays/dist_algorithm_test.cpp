// Distributed scans, sorts, gathers and exchanges, against the standard library's. Every locale
// runs every test: with arrays and seeds of its own, or with the others on collective arrays.
#include <apse/dist.hpp>
#include <apse/interop/span.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <set>

#include "tests/arrays/contents.hpp"
#include "tests/arrays/dist_places.hpp"

namespace apse::test::algorithms {

using DistAlgorithms = RuntimeTest;
using Index = std::int64_t;

/// Some elements of a random array, and what they should be.
template <class T>
struct Operand {
  dist::array<T> whole;
  range indices;
  std::vector<T> model;

  [[nodiscard]] dist::slice<T> elements() { return whole[indices]; }
  [[nodiscard]] T& at(Index index) {
    return model.at(static_cast<std::size_t>(indices.position_of(index)));
  }
  [[nodiscard]] bool is_right() { return contents(elements()) == model; }
};

class Trial {
 public:
  explicit Trial(int seed)
      : is_collective_{seed % 4 == 0},
        dice{is_collective_ ? seed : seed + 1000 * here().locale()},
        stays_in_reach_{dice.one_in(2)} {}

 private:
  bool is_collective_;

 public:
  Dice dice;

  Index any_size() {
    return dice.one_in(12) ? 0 : dice.one_in(6) ? dice.between(1, 6000) : dice.between(1, 40);
  }

  dist::domain<1> layout(Index size, bool may_replicate = true) {
    // Each rank has other GPUs in reach, unless all are.
    const bool is_in_reach = stays_in_reach_ && (!is_collective_ || maps_other_locales());
    for (;;) {
      const dist::domain<1> made =
          any_layout(dice, dice.domain_of<1>({size}, 2),
                     is_in_reach ? any_gpus_in_reach(dice) : any_places(dice));
      if (may_replicate || made.distribution() != dist::distribution::replicated)
        return is_collective_ ? dist::collective(made) : made;
    }
  }

  template <class Make>
  auto operand(Index size, Make make, bool may_replicate = true) {
    using T = decltype(make());
    const dist::domain<1> spread = layout(dice.one_in(2) ? size : 2 * size + 1, may_replicate);
    const bool has_halo = spread.distribution() == dist::distribution::block && dice.one_in(3);
    Operand<T> made{
        {spread, T{}, dist::halo{has_halo ? 1 : 0}}, any_part(dice, spread, {size})[0], {}};
    std::generate_n(std::back_inserter(made.model), size, make);
    if (!is_collective_ || here().locale() == 0)
      made.elements()[all] = as_slice(std::span{made.model});
    meet();
    return made;
  }

  /// Some of a range, mostly with many repeats.
  template <class T = Index>
  Operand<T> indices_into(range table, Index size, bool may_replicate = true) {
    const Index last = dice.one_in(2) ? table.size() - 1 : std::min<Index>(table.size() - 1, 2);
    return operand(
        size, [&] { return static_cast<T>(table[dice.between(0, last)]); }, may_replicate);
  }

  /// Each rank reads a collective array by itself, so none may go on to write it meanwhile.
  void meet() const {
    if (is_collective_) barrier();
  }

 private:
  bool stays_in_reach_;
};

template <class Body>
void for_seeds(int count, Body body) {
  for (int seed = 0; seed < count; ++seed) {
    SCOPED_TRACE(seed);
    Trial trial{seed};
    body(trial);
  }
}

TEST_F(DistAlgorithms, ScansAgreeWithTheStandardLibrary) {
  for_seeds(24, [](Trial& trial) {
    const Index size = trial.any_size();
    const auto number = [&] { return static_cast<std::int16_t>(trial.dice.between(-5, 5)); };
    Operand from = trial.operand(size, number);
    Operand other = trial.operand(size, number);
    Operand<std::int16_t>& to = trial.dice.one_in(3) ? from : other;
    if (trial.dice.one_in(2)) {
      inclusive_scan(op::sum, to.elements(), from.elements());
      std::partial_sum(from.model.begin(), from.model.end(), to.model.begin());
    } else {
      exclusive_scan(op::max, to.elements(), from.elements());
      std::exclusive_scan(from.model.begin(), from.model.end(), to.model.begin(),
                          std::int16_t{INT16_MIN}, std::ranges::max);
    }
    EXPECT_TRUE(to.is_right() && from.is_right());
  });
}

TEST_F(DistAlgorithms, AScanMayOverlapItsSourceOrReadALocalOne) {
  dist::array<double> a(dist::block(5, some_gpus(3)));
  inclusive_scan(op::product, a, array<double>{1, 2, 3, 0.5, 2});
  inclusive_scan(op::sum, a[range{1, 5}], a[range{4}]);
  EXPECT_EQ(contents(a), (std::vector<double>{1, 1, 3, 9, 12}));
}

template <class Key>
void sort_random_keys(Trial& trial) {
  const Index size = trial.any_size();
  const Index most =
      std::array<Index, 3>{0, 2, 100}[static_cast<std::size_t>(trial.dice.between(0, 2))];
  Operand keys =
      trial.operand(size, [&] { return static_cast<Key>(trial.dice.between(-most, most)); });
  Operand values = trial.operand(size, [next = 0]() mutable { return next++; });
  const bool ascends = trial.dice.one_in(2);
  const auto precedes = [=](Key a, Key b) { return ascends ? a < b : a > b; };
  const order direction = ascends ? order::ascending : order::descending;
  if (trial.dice.one_in(2)) {
    sort(keys.elements(), direction);
  } else {
    sort_by_key(keys.elements(), values.elements(), direction);
    std::ranges::stable_sort(values.model, precedes,
                             [&](int k) { return keys.model[static_cast<std::size_t>(k)]; });
  }
  std::ranges::sort(keys.model, precedes);
  EXPECT_TRUE(keys.is_right());
  EXPECT_TRUE(values.is_right());
}

TEST_F(DistAlgorithms, SortsAgreeWithTheStandardLibrary) {
  for_seeds(10, sort_random_keys<std::int8_t>);
  for_seeds(13, sort_random_keys<float>);
  for_seeds(16, sort_random_keys<Index>);
}

TEST_F(DistAlgorithms, ASortSharesOutEqualAndSkewedKeys) {
  if (locale_count() > 1 || here().gpu_count() < 4) GTEST_SKIP() << "it needs four GPUs to itself";
  constexpr Index kSize = 100'000;
  const std::vector<std::function<Index(Index)>> patterns{
      [](Index) { return 7; }, [](Index i) { return i % 10 == 0 ? i : 0; },
      [](Index i) { return -i * i; }};
  for (const auto& key_at : patterns) {
    array<Index> keys(kSize);
    for (const Index i : range{kSize}) keys[i] = key_at(i);
    dist::array<Index> spread(dist::block(kSize, some_gpus(4)));
    spread = keys;
    std::vector<std::uint64_t> before;
    for (const place each : some_gpus(4)) before.push_back(counters(each).copied_bytes);
    sort(spread);
    // A GPU receives the keys that it sorts, and then its part of the result.
    for (std::size_t k = 0; const place each : some_gpus(4)) {
      const auto sorted =
          static_cast<double>(counters(each).copied_bytes - before[k++]) / sizeof(Index) -
          kSize / 4.0;
      EXPECT_NEAR(sorted, kSize / 4.0, kSize / 4.0 * 0.2);
    }
    const Numbers found = contents(spread);
    EXPECT_TRUE(std::ranges::is_sorted(found));
  }
}

/// No word moves it whole.
struct Triple {
  std::array<char, 3> letters;
  friend bool operator==(const Triple&, const Triple&) = default;
};

template <class T>
T any_element(Dice& dice) {
  const auto number = dice.between(0, 99);
  if constexpr (std::is_same_v<T, Triple>) {
    return {{static_cast<char>(number), 'x', static_cast<char>(number / 2)}};
  } else {
    return static_cast<T>(number);
  }
}

template <class T, class I>
void gather_at_random(Trial& trial) {
  const auto element = [&] { return any_element<T>(trial.dice); };
  Operand table = trial.operand(trial.any_size() + 1, element);
  Operand index = trial.indices_into<I>(table.indices, trial.any_size());
  Operand to = trial.operand(index.indices.size(), element);
  gather(to.elements(), table.elements(), index.elements());
  std::ranges::transform(index.model, to.model.begin(), [&](Index k) { return table.at(k); });
  EXPECT_TRUE(to.is_right());
}

TEST_F(DistAlgorithms, GathersAgreeWithALoop) {
  for_seeds(20, gather_at_random<double, Index>);
  for_seeds(12, gather_at_random<Triple, std::int32_t>);
}

// Two parts on the host, which can map no GPU, each ask both owners for a long run with one hole.
TEST_F(DistAlgorithms, LongListsOfIndicesTravelAsTheirGaps) {
  constexpr Index kRun = 140'000;
  constexpr Index kPart = kRun + 140'000;
  const std::vector<place> owners = some_gpus(2);
  array<int> numbers(2 * kPart);
  std::iota(numbers.begin(), numbers.end(), 0);
  dist::array<int> table(dist::block(2 * kPart, owners));
  table = numbers;
  dist::array<int> index(dist::block(4 * kRun, std::vector{here(), here()}));
  dist::array<int> found(index.distributed_domain());
  for (const auto& [gap, gap_bytes] : {std::pair{255, 1}, {256, 2}, {65'536, 4}}) {
    std::vector<int> wanted;
    for (const Index run : range{4}) {
      for (const Index i : range{kRun})
        wanted.push_back(
            static_cast<int>(run % 2 * kPart + 23'000 * run + i + (i > 9 ? gap - 1 : 0)));
    }
    index[all] = as_slice(std::span{wanted});
    const auto uploaded = [] {
      std::uint64_t bytes = 0;
      for (const place gpu : here().gpus()) {
        const counts of_gpu = counters(gpu);
        bytes +=
            of_gpu.routes[APSE_ROUTE_UPLOAD].bytes + of_gpu.routes[APSE_ROUTE_STAGED_UPLOAD].bytes;
      }
      return bytes;
    };
    const std::uint64_t before = uploaded();
    gather(found, table, index);
    if (locale_count() == 1) {
      EXPECT_EQ(uploaded() - before, static_cast<std::uint64_t>(4 * kRun * gap_bytes));
    }
    EXPECT_TRUE(contents(found) == wanted) << gap;
  }
}

// Where GPUs cannot map the table, they send gaps too. The second owner is asked for nothing.
TEST_F(DistAlgorithms, LongListsOnGpusGatherAndScatterInACyclicTable) {
  constexpr Index kCount = 600'000;
  constexpr Index kWords = 9 * kCount / 2;
  std::vector<int> wanted;
  for (const Index i : range{kCount})
    wanted.push_back(static_cast<int>(i / 2 * 7'919 % (kWords / 3) * 3 + i % 2 * 2));
  dist::array<int> index(dist::block(kCount, some_gpus(2)));
  index[all] = as_slice(std::span{wanted});
  dist::array<int> table(dist::cyclic(kWords, some_gpus(3)));
  scatter(op::sum, table, index, index);
  std::vector<int> expected(kWords);
  for (const int each : wanted) expected[static_cast<std::size_t>(each)] = each;
  EXPECT_TRUE(contents(table) == expected);
  dist::array<int> found(index.distributed_domain());
  gather(found, table, index);
  EXPECT_TRUE(contents(found) == wanted);
}

template <class T>
void scatter_at_random(Trial& trial) {
  const auto element = [&] { return any_element<T>(trial.dice); };
  Operand table = trial.operand(trial.any_size() + 1, element);
  Operand index = trial.indices_into(table.indices, trial.any_size());
  Operand values = trial.operand(index.indices.size(), element);
  const op of_reals = trial.dice.one_in(2) ? op::sum : op::max;
  const op operation = std::is_integral_v<T>
                           ? static_cast<op>(trial.dice.between(APSE_OP_SUM, APSE_OP_XOR))
                           : of_reals;
  if (trial.dice.one_in(3)) {
    std::ranges::fill(values.model, T{3});
    scatter(operation, table.elements(), index.elements(), 3);
  } else {
    scatter(operation, table.elements(), index.elements(), values.elements());
  }
  for (std::size_t i = 0; i < index.model.size(); ++i) {
    const std::array pair{table.at(index.model[i]), values.model[i]};
    table.at(index.model[i]) = reduce(operation, as_slice(std::span{pair}));
  }
  EXPECT_TRUE(table.is_right());
}

TEST_F(DistAlgorithms, ScattersAgreeWithALoop) {
  for_seeds(20, scatter_at_random<Index>);
  for_seeds(9, scatter_at_random<float>);
  for_seeds(9, scatter_at_random<std::uint8_t>);
}

TEST_F(DistAlgorithms, AllIsReadBeforeAnythingIsWritten) {
  for (const std::vector<place>& places :
       {gpus_in_reach(), std::vector{here(), all_gpus().back()}}) {
    dist::array<Index> next(dist::cyclic(5, places));
    next = array<Index>{1, 2, 3, 4, 0};
    gather(next, next, next);
    EXPECT_EQ(contents(next), (Numbers{2, 3, 4, 0, 1}));
    scatter(op::sum, next, next, next);
    EXPECT_EQ(contents(next), (Numbers{2, 4, 6, 3, 5}));
  }
}

TEST_F(DistAlgorithms, APlanGivesEachPartOneCopyOfWhatItNames) {
  for_seeds(20, [](Trial& trial) {
    Operand table = trial.operand(
        trial.any_size() + 1, [&] { return trial.dice.between(0, 99); }, false);
    Operand index = trial.indices_into<int>(table.indices, trial.any_size(), false);
    const dist::gather_plan plan{table.elements(), index.elements()};
    const std::vector<int> slots = contents(plan.slots());
    std::set<std::pair<Index, int>> distinct;
    for (std::size_t i = 0; i < slots.size(); ++i) {
      const Index at = index.indices[static_cast<Index>(i)];
      Index part = 0;
      check(apse_layout_get_owner(plan.slots().distributed_domain().layout(), &at, &part));
      EXPECT_TRUE(plan.copies().parts()[static_cast<std::size_t>(part)].indices.contains(
          point<1>{slots[i]}));
      distinct.emplace(part, index.model[i]);
    }
    EXPECT_EQ(plan.copies().size(), std::ssize(distinct));

    dist::array<Index> copies(plan.copies(), 1);
    plan.scatter(op::sum, table.elements(), copies);
    for (const auto& each : distinct) ++table.at(each.second);
    plan.gather(copies, table.elements());
    const Numbers found = contents(copies);
    for (std::size_t i = 0; i < slots.size(); ++i)
      EXPECT_EQ(found.at(static_cast<std::size_t>(slots[i])), table.at(index.model[i]));
  });
}

TEST_F(DistAlgorithms, APlanIsQueuedAndCanBeRecorded) {
  const std::vector<place> gpus = here().gpus();
  dist::array<Index> x(dist::block(6, gpus), 1);
  dist::array<int> columns(dist::block(4, gpus));
  columns = array<int>{5, 0, 5, 3};
  const dist::gather_plan plan{x, columns};
  dist::array<Index> copies(plan.copies());
  plan.gather(copies, x);
  probe.reset_counts();
  for (int step = 0; step < 20; ++step) plan.gather(copies, x);
  EXPECT_EQ(
      probe.count(Call::wait_stream) + probe.count(Call::wait_event) + probe.count(Call::copy), 0U);
  graph recorded{[&] { plan.gather(copies, x); }};
  x.fill(4);
  recorded.replay();
  EXPECT_EQ(reduce(op::min, copies), 4);
  graph{[&] { plan.scatter(op::max, x, copies); }}.replay();
  EXPECT_EQ(reduce(op::sum, x), 24);
}

template <class T>
void exchange_at_random(Trial& trial) {
  const dist::domain<1> owners = trial.layout(trial.any_size() + 1, false);
  Operand index = trial.indices_into(owners.indices()[0], trial.any_size());
  Operand items = trial.operand(
      index.indices.size(), [&] { return any_element<T>(trial.dice); }, false);
  const dist::array<T> arrived = exchange(owners, items.elements(), index.elements());

  const dist::domain<1> senders = items.elements().distributed_domain();
  std::vector<std::array<Index, 3>> routes;
  for (const Index i : range{items.indices.size()}) {
    std::array<Index, 3>& route = routes.emplace_back(std::array<Index, 3>{0, 0, i});
    const Index at = items.indices[i];
    check(apse_layout_get_owner(owners.layout(), &index.model[static_cast<std::size_t>(i)],
                                route.data()));
    check(apse_layout_get_owner(senders.layout(), &at, &route[1]));
  }
  std::ranges::sort(routes);
  std::vector<T> expected;
  for (const auto& [to, from, i] : routes) {
    EXPECT_TRUE(arrived.distributed_domain().parts()[static_cast<std::size_t>(to)].indices.contains(
        point<1>{std::ssize(expected)}));
    expected.push_back(items.model[static_cast<std::size_t>(i)]);
  }
  EXPECT_TRUE(contents(arrived) == expected);
  EXPECT_EQ(arrived.distributed_domain().places(), owners.places());
}

TEST_F(DistAlgorithms, AnExchangeBringsItemsToTheirOwnersInOrder) {
  for_seeds(14, exchange_at_random<double>);
  for_seeds(14, exchange_at_random<Triple>);
}

TEST_F(DistAlgorithms, BadOperandsAreNamedAndNothingIsWritten) {
  const dist::domain<1> four = dist::block(4);
  dist::array<Index> table(four, 1);
  dist::array<Index> items(four, 2);
  dist::array<Index> five(dist::block(5));
  const array<int> stray{0, 1, -3, 2};
  for (const std::function<void()>& call : std::vector<std::function<void()>>{
           [&] { gather(items, table, stray); }, [&] { scatter(op::sum, table, stray, items); },
           [&] {
             dist::gather_plan{table, stray};
           },
           [&] { static_cast<void>(exchange(four, items, stray)); }}) {
    EXPECT_TRUE(throws(call, APSE_ERR_INVALID, {"index -3", "[0, 4)"}));
  }
  for (const std::function<void()>& call : std::vector<std::function<void()>>{
           [&] { gather(items, table, five); }, [&] { scatter(op::sum, table, five, items); },
           [&] { sort_by_key(items, five); }, [&] { inclusive_scan(op::sum, items, five); }}) {
    EXPECT_TRUE(throws(call, APSE_ERR_INVALID, {"4 elements", "5 in"}));
  }
  EXPECT_TRUE(throws([&] { sort_by_key(items, items); }, APSE_ERR_INVALID, {"overlap"}));
  const dist::gather_plan plan{table, items};
  dist::array<Index> copies(plan.copies());
  EXPECT_TRUE(throws([&] { plan.gather(copies, five); }, APSE_ERR_INVALID, {"[0, 4)", "[0, 5)"}));
  EXPECT_EQ(reduce(op::sum, table), 4);
  EXPECT_EQ(reduce(op::sum, items), 8);
}

TEST_F(DistAlgorithms, AScatterRefusesAValueThatTheTableCannotHold) {
  dist::array<std::int16_t> table(dist::block(2));
  const dist::array<int> index(dist::block(1));
  EXPECT_TRUE(throws([&] { scatter(op::max, table, index, 70'000); }, APSE_ERR_INVALID, {"70000"}));
  scatter(op::min, table, index, -7);
  EXPECT_EQ(contents(table), (std::vector<std::int16_t>{-7, 0}));
}

TEST_F(DistAlgorithms, APlanRefusesSlotsThatItsIndicesCannotNumber) {
  const dist::array<Index> table(dist::block(100));
  dist::array<std::int8_t> index(dist::block(200, some_gpus(2)));
  array<std::int8_t> twice(200);
  for (const Index i : range{200}) twice[i] = static_cast<std::int8_t>(i % 100);
  index = twice;
  EXPECT_TRUE(throws([&] { dist::gather_plan{table, index}; }, APSE_ERR_LIMIT, {"200 copies"}));
}

}  // namespace apse::test::algorithms
