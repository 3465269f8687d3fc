#include <algorithm>
#include <array>
#include <atomic>
#include <limits>
#include <numeric>
#include <thread>

#include "tests/remote/remote_test.hpp"
#include "tests/support/kernels.hpp"

namespace apse::test {
namespace {

class Atomics : public RemoteTest {
 protected:
  using Word = std::uint64_t;

  static std::array<place, 2> own_places() { return {here().host(), gpu_of(here().locale())}; }

  /// Collective: by locale, `count` zeroes that each has made at its `own` place.
  template <class T = Word>
  static std::vector<global_ptr<T>> zeroes_at(place own, std::size_t count = 1) {
    return all_gather(global_ptr<T>{allocate_filled(own, count * sizeof(T), 0)});
  }

  template <class T>
  static T of_next(const std::vector<T>& by_locale) {
    return by_locale.at(static_cast<std::size_t>(next_locale()));
  }
  template <class T>
  static T of_this(const std::vector<T>& by_locale) {
    return by_locale.at(static_cast<std::size_t>(here().locale()));
  }
  static Word locales() { return static_cast<Word>(locale_count()); }

  /// `word` lies between two zeroes.
  template <class T>
  static void expect_every_operation(global_ptr<T> word) {
    using Unsigned = std::make_unsigned_t<T>;
    // The two differ in both halves, and their order depends on whether T has a sign.
    const auto start = static_cast<T>(0xF0F0'1234'F0F0'1234);
    const auto value = static_cast<T>(0x7F00'00FF'7F00'00FF);
    const std::array<std::pair<atomic_op, T>, 7> outcomes{
        {{atomic_op::add,
          static_cast<T>(static_cast<Unsigned>(start) + static_cast<Unsigned>(value))},
         {atomic_op::min, std::min(start, value)},
         {atomic_op::max, std::max(start, value)},
         {atomic_op::bit_and, start & value},
         {atomic_op::bit_or, start | value},
         {atomic_op::bit_xor, start ^ value},
         {atomic_op::set, value}}};
    for (const auto& [what, expected] : outcomes) {
      SCOPED_TRACE(static_cast<int>(what));
      atomic_update(atomic_op::set, word, start);
      EXPECT_EQ(atomic_fetch(what, word, value), start);
      EXPECT_EQ(atomic_fetch(atomic_op::set, word, start), expected);
      atomic_batch(what, std::array{word}, std::array{value});
      EXPECT_EQ(atomic_load(word), expected);
    }
    EXPECT_EQ(atomic_compare_swap(word, value ^ std::numeric_limits<T>::max() / 2, start), value);
    EXPECT_EQ(atomic_compare_swap(word, value, start), value);
    std::array<T, 3> around{};
    (word - 1).get(around);
    EXPECT_EQ(around, (std::array<T, 3>{0, start, 0}));
  }
};

TEST_F(Atomics, EveryOperationWorksOnEveryTypeAndKindOfMemory) {
  for (const place own : own_places()) {
    SCOPED_TRACE(to_string(own));
    expect_every_operation(of_next(zeroes_at<std::int32_t>(own, 3)) + 1);
    expect_every_operation(of_next(zeroes_at<std::uint32_t>(own, 3)) + 1);
    expect_every_operation(of_next(zeroes_at<std::int64_t>(own, 3)) + 1);
    expect_every_operation(of_next(zeroes_at<std::uint64_t>(own, 3)) + 1);
  }
}

TEST_F(Atomics, AreAtomicWithEachOtherAndWithTheOwnersOwn) {
  constexpr Word kRounds = 25;
  constexpr Word kBatch = 300;
  for (const place own : own_places()) {
    const global_ptr<Word> word = zeroes_at(own).front();
    std::vector<Word> tickets;
    std::atomic<bool> all_are_done{false};
    Word by_owner = 0;
    coforall(2, [&](std::int64_t task) {
      while (task == 1 && word.where() == own && !all_are_done) {
        on(own, [&] { increment_atomically(word.local(), 4096); });
        by_owner += 4096;
      }
      if (task == 1) return;
      for (Word round = 0; round < kRounds; ++round) {
        tickets.push_back(atomic_fetch(atomic_op::add, word, 1));
        atomic_batch(atomic_op::add, std::vector(kBatch, word), std::vector<Word>(kBatch, 1));
      }
      barrier();
      all_are_done = true;
    });
    const Word expected = all_reduce(op::sum, by_owner + kRounds * (kBatch + 1));
    EXPECT_EQ(atomic_load(word), expected) << to_string(own);
    std::vector<Word> all(kRounds * locales());
    all_gather(all, tickets);
    std::ranges::sort(all);
    EXPECT_EQ(std::ranges::adjacent_find(all), all.end()) << "two fetched the same value";
  }
}

TEST_F(Atomics, ABatchIsOneKernelOnEachGpu) {
  restart([](apse_config& config) { config.sublocales = 2; });
  constexpr std::int64_t kEach = 200;
  std::vector<global_ptr<Word>> blocks;
  for (const place own : {here().host(), here().gpu(0), here().gpu(1)}) {
    for (const global_ptr<Word> block : zeroes_at(own, kEach)) blocks.push_back(block);
  }
  std::vector<global_ptr<Word>> words;
  std::vector<Word> values;
  std::vector<Word> expected;
  for (std::int64_t i = 0; i < kEach; ++i) {
    for (const global_ptr<Word> block : blocks) words.push_back(block + i);
    values.resize(words.size(), static_cast<Word>(i + 1));
    expected.push_back(values.back() * locales());
  }
  probe.reset_counts();
  barrier();
  atomic_batch(atomic_op::add, words, values);
  std::ranges::fill(values, 0);
  barrier();
  EXPECT_EQ(probe.count(Call::launch), 2 * locales());
  for (const global_ptr<Word> block : blocks) {
    block.get(std::span{values}.first(kEach));
    EXPECT_TRUE(std::ranges::equal(std::span{values}.first(kEach), expected));
  }
}

TEST_F(Atomics, ABatchCanOutgrowItsStaging) {
  constexpr std::size_t kCount = 512 * 1024 + 1;
  const global_ptr<Word> word = zeroes_at(gpu_of(here().locale())).back();
  if (here().locale() != 0) return;
  std::vector<Word> values(kCount);
  std::iota(values.begin(), values.end(), 1);
  atomic_batch(atomic_op::add, std::vector(kCount, word), values);
  EXPECT_EQ(atomic_load(word), kCount * (kCount + 1) / 2);
}

TEST_F(Atomics, ProgressWhileTheOwnersStreamIsHeld) {
  SKIP_UNLESS_STREAMS_OVERLAP();
  const place own = gpu_of(here().locale());
  const std::vector words = zeroes_at(own);
  const Gate gate = new_gate();
  gate.hold(own);
  atomic_update(atomic_op::add, of_this(words), 100);
  as_another_task([&] {
    barrier();
    EXPECT_EQ(atomic_fetch(atomic_op::add, of_next(words), 1), 0U);
    atomic_batch(atomic_op::add, std::vector(2, of_next(words)), std::vector<Word>{2, 4});
    EXPECT_EQ(wait_until(of_this(words), comparison::greater_equal, 7), 7U);
    barrier();
  });
  expect_to_wait_for(gate, [&] { EXPECT_EQ(atomic_load(of_this(words)), 107U); });
}

TEST_F(Atomics, FollowTheTasksEarlierWork) {
  for (const place own : own_places()) {
    const global_ptr<Word> word = of_next(zeroes_at(own));
    for (const bool is_batch : {false, true}) {
      const Gate gate = new_gate();
      gate.hold(gpu_of(here().locale()));
      const Word before = is_batch ? 1 : 0;
      const std::jthread onlooker{[=] {
        std::this_thread::sleep_for(std::chrono::milliseconds{10});
        if (!is_under_compute_sanitizer()) {
          EXPECT_EQ(atomic_load(word), before);
        }
        gate.open();
      }};
      is_batch ? atomic_batch(atomic_op::add, std::array{word}, std::array<Word, 1>{1})
               : atomic_update(atomic_op::add, word, 1);
      EXPECT_EQ(atomic_load(word), before + 1);
    }
  }
}

TEST_F(Atomics, BadWordsAreRefusedAndTheOwnerLivesOn) {
  const Word one = 1;
  for (const place own : own_places()) {
    const global_ptr<Word> word = of_next(zeroes_at(own));
    const auto refuses = [&](apse_ptr bad, std::string_view cause) {
      Word old = 0;
      const std::array words{word.ptr(), bad};
      const std::array values{one, one};
      const auto is_refused = [&](apse_status status) {
        EXPECT_TRUE(failed(status, APSE_ERR_INVALID, {cause}));
      };
      is_refused(apse_atomic_fetch(APSE_ATOMIC_ADD, APSE_TYPE_UINT64, bad, &one, &old));
      is_refused(apse_atomic_update(APSE_ATOMIC_ADD, APSE_TYPE_UINT64, bad, &one));
      is_refused(
          apse_atomic_batch(APSE_ATOMIC_ADD, APSE_TYPE_UINT64, words.data(), values.data(), 2));
    };
    refuses(word.ptr() + 4, "not aligned to 8");
    refuses(word.ptr() + 8, "block");
    refuses({word.where(), 0}, "null");
    refuses({{locale_count(), 0}, word.ptr().addr}, "no locale");
    refuses({{next_locale(), 999}, word.ptr().addr}, "no sublocale");
    if (own.is_host() && locale_count() > 1) refuses({word.where(), 4096}, "writable");
    EXPECT_TRUE(failed(apse_atomic_update(APSE_OP_PRODUCT, APSE_TYPE_UINT64, word.ptr(), &one),
                       APSE_ERR_INVALID, {"no APSE_ATOMIC"}));
    EXPECT_TRUE(failed(apse_atomic_update(APSE_ATOMIC_ADD, APSE_TYPE_DOUBLE, word.ptr(), &one),
                       APSE_ERR_INVALID, {"not an integer"}));
    EXPECT_TRUE(
        failed(apse_atomic_fetch(APSE_ATOMIC_ADD, APSE_TYPE_UINT64, word.ptr(), &one, nullptr),
               APSE_ERR_INVALID, {"result is null"}));
    EXPECT_OK(apse_atomic_batch(APSE_ATOMIC_ADD, APSE_TYPE_UINT64, nullptr, nullptr, 0));
    EXPECT_EQ(atomic_load(word), 0U);
  }
}

TEST_F(Atomics, WorkOnOrdinaryMemory) {
  Word own = 0;
  const global_ptr<Word> word{apse_ptr{here().host(), impl::address_of(&own)}};
  for (const global_ptr<Word> each : all_gather(word)) atomic_update(atomic_op::add, each, 1);
  barrier();
  EXPECT_EQ(own, locales());
}

TEST_F(Atomics, AGpuWithoutTheKernelRefusesThem) {
  const Call load = runs_on_cpu() ? Call::load : Call::load_module;
  probe.before(load, [] { impl::fail(APSE_ERR_INVALID, "for another architecture"); });
  restart();
  probe.before(load, {});
  const global_ptr<Word> word = of_next(zeroes_at(gpu_of(here().locale())));
  EXPECT_TRUE(throws([&] { atomic_update(atomic_op::add, word, 1); }, APSE_ERR_UNSUPPORTED,
                     {"architecture"}));
}

using Signals = Atomics;

TEST_F(Signals, TheDataIsThereBeforeTheSignal) {
  for (const place data_at : own_places()) {
    const std::vector data = zeroes_at<std::uint8_t>(data_at, MiB);
    for (const place signal_at : own_places()) {
      const std::vector signals = zeroes_at(signal_at);
      Word round = 0;
      for (const std::size_t bytes : {std::size_t{0}, std::size_t{8}, MiB}) {
        const auto seed = static_cast<unsigned>(++round) + (signal_at.is_host() ? 0 : 3);
        const atomic_op what = round == 2 ? atomic_op::set : atomic_op::add;
        as_another_task([&] {
          put_signal(of_next(data), pattern(bytes, seed), what, of_next(signals),
                     round == 2 ? round : 1);
          wait_until(of_this(signals), comparison::equal, round);
          EXPECT_TRUE(read_bytes(of_this(data).ptr(), bytes) == pattern(bytes, seed));
        });
        barrier();
      }
    }
  }
}

TEST_F(Signals, ARefusedPutGivesNoSignal) {
  const global_ptr<Word> signal = of_next(zeroes_at(here().host()));
  const global_ptr<Word> data = of_next(zeroes_at(here().host()));
  const std::array<Word, 2> values{5, 6};
  EXPECT_TRUE(throws([&] { put_signal(data, values, atomic_op::add, signal, 1); }, APSE_ERR_INVALID,
                     {"apse_put_signal", "destination"}));
  const global_ptr<Word> crooked{signal.ptr() + 1};
  EXPECT_TRUE(
      throws([&] { put_signal(data, std::span{values}.first(1), atomic_op::add, crooked, 1); },
             APSE_ERR_INVALID, {"aligned"}));
  EXPECT_EQ(atomic_load(signal), 0U);
  EXPECT_EQ(data.get(), 0U);
}

TEST_F(Signals, AWaitYieldsUntilItsComparisonHolds) {
  struct Case {
    comparison how;
    std::int32_t before;
    std::int32_t after;
  };
  // Each compares with -1.
  constexpr std::array kCases{
      Case{comparison::equal, 0, -1},   Case{comparison::not_equal, -1, -2},
      Case{comparison::less, -1, -2},   Case{comparison::less_equal, 0, -1},
      Case{comparison::greater, -1, 0}, Case{comparison::greater_equal, -2, -1}};
  for (const place own : own_places()) {
    const global_ptr word = of_this(zeroes_at<std::int32_t>(own));
    for (const Case& each : kCases) {
      atomic_fetch(atomic_op::set, word, each.before);
      // While it yields, the thread is its own task again.
      std::function<void()> hook = [&] { atomic_fetch(atomic_op::set, word, each.after); };
      apse_task_options options = APSE_TASK_OPTIONS_INIT;
      options.yield = [](void* context) { (*static_cast<std::function<void()>*>(context))(); };
      options.context = &hook;
      apse_task* task = nullptr;
      ASSERT_OK(apse_task_create(&options, &task));
      ASSERT_OK(apse_task_attach(task));
      EXPECT_EQ(wait_until(word, each.how, -1), each.after) << static_cast<int>(each.how);
      ASSERT_OK(apse_task_destroy(task));
    }
  }
}

TEST_F(Signals, AWaitThatCannotEndIsRefused) {
  const std::vector words = zeroes_at(here().host());
  EXPECT_TRUE(throws([&] { wait_until(of_this(words), comparison{}, 1); }, APSE_ERR_INVALID,
                     {"no apse_comparison"}));
  if (locale_count() == 1) return;
  EXPECT_TRUE(throws([&] { wait_until(of_next(words), comparison::equal, 1); },
                     APSE_ERR_UNSUPPORTED, {"caller's locale"}));
}

}  // namespace
}  // namespace apse::test
