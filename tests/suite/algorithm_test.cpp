// Reduce, scan and sort, against plain loops.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <compare>
#include <cstring>
#include <limits>
#include <numeric>
#include <random>

#include "runtime/process/task.hpp"
#include "tests/support/memory_kinds.hpp"

namespace apse::test {
namespace {

using Algorithm = RuntimeTest;

constexpr apse_ptr kNoIndex{};

/// One byte that is 0 or 1. Unlike `bool`, a vector of it is an array.
using Flag = char8_t;

template <class Body>
void for_each_type(const Body& body) {
  const auto one = [&](apse_type type, auto zero) {
    SCOPED_TRACE(testing::Message{} << "type " << type);
    body(type, zero);
  };
  one(APSE_TYPE_BOOL, Flag{});
  one(APSE_TYPE_INT8, std::int8_t{});
  one(APSE_TYPE_INT16, std::int16_t{});
  one(APSE_TYPE_INT32, std::int32_t{});
  one(APSE_TYPE_INT64, std::int64_t{});
  one(APSE_TYPE_UINT8, std::uint8_t{});
  one(APSE_TYPE_UINT16, std::uint16_t{});
  one(APSE_TYPE_UINT32, std::uint32_t{});
  one(APSE_TYPE_UINT64, std::uint64_t{});
  one(APSE_TYPE_FLOAT, float{});
  one(APSE_TYPE_DOUBLE, double{});
}

template <class T>
Bytes raw(const std::vector<T>& values) {
  const auto* const first = reinterpret_cast<const std::uint8_t*>(values.data());
  return {first, first + values.size() * sizeof(T)};
}

/// An array between guard bytes, which must survive it.
class Guarded {
 public:
  Guarded(apse_place where, const Bytes& content, std::size_t offset = 16)
      : block_{allocate_filled(where, offset + content.size() + kAfter, kGuard)},
        offset_{offset},
        bytes_{content.size()} {
    check(apse_put(at(), content.data(), bytes_));
  }
  Guarded(const Guarded&) = delete;
  Guarded& operator=(const Guarded&) = delete;
  ~Guarded() {
    EXPECT_EQ(read_bytes(block_, offset_), Bytes(offset_, kGuard));
    EXPECT_EQ(read_bytes(at() + bytes_, kAfter), Bytes(kAfter, kGuard));
    EXPECT_OK(apse_free(block_));
  }

  [[nodiscard]] apse_ptr at() const { return block_ + offset_; }
  [[nodiscard]] bool holds(const Bytes& expected) const {
    return read_bytes(at(), bytes_) == expected;
  }

 private:
  static constexpr std::size_t kAfter = 16;
  static constexpr std::uint8_t kGuard = 0xa5;

  apse_ptr block_;
  std::size_t offset_;
  std::size_t bytes_;
};

template <class T>
T plain_identity(apse_op op) {
  using Bounds = std::numeric_limits<T>;
  constexpr bool kIsFlag = std::is_same_v<T, Flag>;
  const T greatest = Bounds::has_infinity ? Bounds::infinity() : Bounds::max();
  switch (op) {
    case APSE_OP_PRODUCT: return T{1};
    case APSE_OP_MIN: return kIsFlag ? T{1} : greatest;
    case APSE_OP_MAX: return Bounds::has_infinity ? static_cast<T>(-greatest) : Bounds::min();
    case APSE_OP_AND: return static_cast<T>(kIsFlag ? 1 : -1);
    default: return T{};
  }
}

template <class T>
T plainly(apse_op op, T a, T b) {
  if (op == APSE_OP_MIN) return b < a ? b : a;
  if (op == APSE_OP_MAX) return b > a ? b : a;
  if constexpr (std::is_floating_point_v<T>) {
    return op == APSE_OP_SUM ? a + b : a * b;
  } else {
    const auto x = static_cast<std::uint64_t>(+a);
    const auto y = static_cast<std::uint64_t>(+b);
    switch (op) {
      case APSE_OP_SUM: return static_cast<T>(std::is_same_v<T, Flag> ? x | y : x + y);
      case APSE_OP_PRODUCT: return static_cast<T>(x * y);
      case APSE_OP_AND: return static_cast<T>(x & y);
      case APSE_OP_OR: return static_cast<T>(x | y);
      default: return static_cast<T>(x ^ y);
    }
  }
}

/// Elements under which `op` neither rounds nor soon settles on one value.
template <class T>
T element_for(apse_op op, std::uint64_t bits, std::size_t count) {
  const bool is_rare = (bits >> 8) % count < 3;
  if constexpr (std::is_same_v<T, Flag>) {
    return static_cast<T>(op == APSE_OP_XOR ? bits % 2 != 0
                                            : (plain_identity<T>(op) != 0) != is_rare);
  } else if constexpr (std::is_floating_point_v<T>) {
    const T sign = bits % 2 == 0 ? 1 : -1;
    if (op == APSE_OP_PRODUCT) return is_rare ? 2 : sign;
    return sign * static_cast<T>(1 + (bits >> 1) % (op == APSE_OP_SUM ? 8 : 5000));
  } else {
    const std::uint64_t rare_bit = is_rare ? std::uint64_t{1} << bits % (8 * sizeof(T)) : 0;
    if (op == APSE_OP_AND || op == APSE_OP_OR)
      return static_cast<T>(op == APSE_OP_OR ? rare_bit : ~rare_bit);
    return static_cast<T>(op == APSE_OP_PRODUCT ? bits | 1 : bits);
  }
}

template <class T>
void check_folds(apse_place where, apse_op op, apse_type type, std::size_t count) {
  SCOPED_TRACE(testing::Message{} << "op " << op << ", " << count << " at " << where.sublocale);
  std::mt19937_64 random{count + static_cast<std::size_t>(op + 8 * type)};
  std::vector<T> input(count);
  std::vector<T> running(count + 1, plain_identity<T>(op));
  for (std::size_t i = 0; i < count; ++i) {
    input[i] = element_for<T>(op, random(), count);
    running[i + 1] = plainly(op, running[i], input[i]);
  }
  const Bytes total = raw<T>({running.back()});
  const Guarded src{where, raw(input), sizeof(T) * (1 + random() % 16)};

  const Guarded value{host, Bytes(sizeof(T), 7)};
  const Guarded queued{where, Bytes(sizeof(T), 7)};
  ASSERT_OK(apse_reduce(op, type, src.at(), count, bytes_at(value.at()), nullptr));
  ASSERT_OK(apse_reduce_to(op, type, src.at(), count, queued.at(), kNoIndex));
  EXPECT_TRUE(value.holds(total) && queued.holds(total));

  if (op == APSE_OP_MIN || op == APSE_OP_MAX) {
    const std::int64_t first =
        count == 0 ? -1 : std::find(input.begin(), input.end(), running.back()) - input.begin();
    std::int64_t index = -2;
    const Guarded queued_index{host, Bytes(8, 7)};
    ASSERT_OK(apse_reduce(op, type, src.at(), count, bytes_at(value.at()), &index));
    ASSERT_OK(apse_reduce_to(op, type, src.at(), count, queued.at(), queued_index.at()));
    EXPECT_EQ(index, first);
    EXPECT_TRUE(value.holds(total) && queued.holds(total) &&
                queued_index.holds(raw<std::int64_t>({first})));
  }

  const Guarded dst{where, Bytes(count * sizeof(T))};
  ASSERT_OK(apse_scan(op, type, dst.at(), src.at(), count, APSE_SCAN_INCLUSIVE));
  ASSERT_OK(apse_scan(op, type, src.at(), src.at(), count, APSE_SCAN_EXCLUSIVE));
  EXPECT_TRUE(dst.holds(raw<T>({running.begin() + 1, running.end()})));
  EXPECT_TRUE(src.holds(raw<T>({running.begin(), running.end() - 1})));
}

template <class T>
bool sorts_before(T a, T b) {
  return std::is_lt(std::strong_order(a, b));
}

template <class T, class Value>
void check_sorts(apse_place where, apse_type type, std::size_t count, std::uint32_t flags) {
  SCOPED_TRACE(testing::Message{} << "flags " << flags << ", " << count << " at "
                                  << where.sublocale);
  std::mt19937_64 random{count + flags};
  std::vector<T> keys(count);
  std::vector<Value> values(count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t bits = random() & (type == APSE_TYPE_BOOL ? 1 : ~std::uint64_t{0});
    std::memcpy(&keys[i], i % 2 == 0 ? static_cast<const void*>(&bits) : &keys[random() % i],
                sizeof(T));
    values[i] = static_cast<Value>(~i);
  }
  std::vector<Value> sorted_values = values;
  std::stable_sort(sorted_values.begin(), sorted_values.end(), [&](Value a, Value b) {
    return flags == 0 ? sorts_before(keys[~a], keys[~b]) : sorts_before(keys[~b], keys[~a]);
  });
  std::vector<T> sorted(count);
  for (std::size_t i = 0; i < count; ++i) sorted[i] = keys[~sorted_values[i]];

  const Guarded src{where, raw(keys), sizeof(T)};
  const Guarded dst{where, Bytes(count * sizeof(T))};
  const Guarded carried{where, raw(values)};
  ASSERT_OK(apse_sort_pairs(type, dst.at(), src.at(), sizeof(Value), carried.at(), carried.at(),
                            count, flags));
  EXPECT_TRUE(dst.holds(raw(sorted)) && src.holds(raw(keys)));
  EXPECT_TRUE(carried.holds(raw(sorted_values)));
  ASSERT_OK(apse_sort(type, src.at(), src.at(), count, flags));
  EXPECT_TRUE(src.holds(raw(sorted)));
}

/// Returns the result and its index.
template <class T>
std::pair<T, std::int64_t> extremum_of(apse_op op, apse_type type, const std::vector<T>& input) {
  const Guarded src{gpu(), raw(input)};
  std::pair<T, std::int64_t> found{};
  check(apse_reduce(op, type, src.at(), input.size(), &found.first, &found.second));
  std::vector<T> alone(1);
  check(apse_reduce(op, type, src.at(), input.size(), alone.data(), nullptr));
  EXPECT_EQ(raw(alone), raw<T>({found.first}));
  return found;
}

bool gpus_run_algorithms() { return impl::current_task().runtime.algorithm_kernels().run_on(0); }

TEST_F(Algorithm, ReductionsAndScansMatchPlainLoops) {
  for_each_type([]<class T>(apse_type type, T /*zero*/) {
    const apse_op last = std::is_floating_point_v<T> ? APSE_OP_MAX : APSE_OP_XOR;
    for (apse_op op = APSE_OP_SUM; op <= last; ++op) {
      for (const std::size_t count : {0U, 1U, 37U}) check_folds<T>(gpu(op), op, type, count);
      check_folds<T>(host, op, type, 100);
      check_folds<T>(gpu(op), op, type, 5'000 + 64 * KiB / sizeof(T));
    }
  });
}

TEST_F(Algorithm, SortsMatchAStableSort) {
  for_each_type([]<class T>(apse_type type, T /*zero*/) {
    for (const std::size_t count : {0U, 1U, 37U, 1'000U, 12'001U}) {
      check_sorts<T, std::uint32_t>(gpu(type), type, count, APSE_SORT_ASCENDING);
      check_sorts<T, std::uint64_t>(gpu(type), type, count, APSE_SORT_DESCENDING);
    }
    check_sorts<T, std::uint32_t>(host, type, 100, APSE_SORT_DESCENDING);
  });
}

TEST_F(Algorithm, LongArraysMatchToo) {
  // On a GPU, long enough that scans need several groups of tiles.
  const std::size_t count = runs_on_cpu() ? 70'001 : 4'700'001;
  check_folds<double>(gpu(), APSE_OP_SUM, APSE_TYPE_DOUBLE, count);
  check_folds<std::int32_t>(gpu(), APSE_OP_MIN, APSE_TYPE_INT32, count);
  check_sorts<float, std::uint32_t>(gpu(), APSE_TYPE_FLOAT, std::min<std::size_t>(count, 300'001),
                                    0);
}

TEST_F(Algorithm, CountsPastFourBillionWork) {
  if (runs_on_cpu() || is_slow_run() || !gpus_run_algorithms())
    GTEST_SKIP() << "it takes 10 GiB of a GPU";
  const std::size_t count = 4 * GiB + 5;
  const apse_ptr bytes = allocate_filled(gpu(), count, 3);
  const std::uint8_t greatest = 9;
  ASSERT_OK(apse_put(bytes + (count - 2), &greatest, 1));
  std::uint8_t value = 0;
  std::int64_t index = 0;
  ASSERT_OK(apse_reduce(APSE_OP_MAX, APSE_TYPE_UINT8, bytes, count, &value, &index));
  EXPECT_EQ(index, count - 2);
  ASSERT_OK(apse_sort(APSE_TYPE_UINT8, bytes, bytes, count, 0));
  EXPECT_EQ(read_bytes(bytes + (count - 3), 3), (Bytes{3, 3, 9}));
  ASSERT_OK(apse_scan(APSE_OP_SUM, APSE_TYPE_UINT8, bytes, bytes, count, 0));
  EXPECT_EQ(read_bytes(bytes + (count - 3), 3), (Bytes{9, 12, 21}));
}

TEST_F(Algorithm, TiesGiveTheFirstIndex) {
  const std::vector<std::int32_t> equal(20, 5);
  EXPECT_EQ(extremum_of(APSE_OP_MIN, APSE_TYPE_INT32, equal).second, 0);
  EXPECT_EQ(extremum_of(APSE_OP_MAX, APSE_TYPE_INT32, equal).second, 0);
  std::vector<std::int32_t> million(1'000'000, 5);
  million[7] = million[900'000] = -1;
  EXPECT_EQ(extremum_of(APSE_OP_MIN, APSE_TYPE_INT32, million).second, 7);
}

TEST_F(Algorithm, ExtremaKeepNanInfinityAndTheSignOfZero) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  for (const apse_op op : {APSE_OP_MIN, APSE_OP_MAX}) {
    for (std::size_t at = 0; at < 3; ++at) {
      std::vector<float> input{1, 2, 3, -std::nanf("")};
      input[at] = std::nanf("");
      const auto [value, index] = extremum_of(op, APSE_TYPE_FLOAT, input);
      EXPECT_TRUE(std::isnan(value));
      EXPECT_EQ(index, at);
    }
  }
  EXPECT_EQ(extremum_of(APSE_OP_MIN, APSE_TYPE_DOUBLE, std::vector(10, kInfinity)),
            (std::pair{kInfinity, std::int64_t{0}}));
  EXPECT_EQ(extremum_of(APSE_OP_MAX, APSE_TYPE_DOUBLE, std::vector(10, -kInfinity)),
            (std::pair{-kInfinity, std::int64_t{0}}));
  EXPECT_EQ(extremum_of<double>(APSE_OP_MIN, APSE_TYPE_DOUBLE, {0.0, -0.0}).second, 1);
}

TEST_F(Algorithm, RoundingIsTheSameEveryTime) {
  const std::size_t count = runs_on_cpu() ? 100'000 : 3'000'000;
  std::vector<float> input(count);
  std::mt19937 random{1};
  for (float& each : input) each = std::uniform_real_distribution<float>{-1, 1}(random);
  const Guarded src{gpu(), raw(input)};
  const apse_ptr dst = allocate(gpu(), 4 * count + 4);
  const auto results = [&] {
    check(apse_scan(APSE_OP_SUM, APSE_TYPE_FLOAT, dst, src.at(), count, 0));
    check(apse_reduce_to(APSE_OP_SUM, APSE_TYPE_FLOAT, src.at(), count, dst + 4 * count, kNoIndex));
    float sum = 0;
    check(apse_reduce(APSE_OP_SUM, APSE_TYPE_FLOAT, src.at(), count, &sum, nullptr));
    return std::pair{std::bit_cast<std::uint32_t>(sum), read_bytes(dst, 4 * count + 4)};
  };
  const auto first = results();
  for (int run = 0; run < 4; ++run) EXPECT_TRUE(results() == first);
}

TEST_F(Algorithm, ArraysMayBeInAnyTwoKindsOfMemory) {
  const Bytes input = raw<std::int16_t>({3, -1, 2, 5});
  Bytes src_backing(8);
  Bytes dst_backing(8);
  const std::vector<apse_ptr> destinations = one_of_each_kind(dst_backing);
  for (const apse_ptr src : one_of_each_kind(src_backing)) {
    ASSERT_OK(apse_put(src, input.data(), 8));
    for (const apse_ptr dst : destinations) {
      ASSERT_OK(apse_sort(APSE_TYPE_INT16, dst, src, 4, 0));
      EXPECT_EQ(read_bytes(dst, 8), raw<std::int16_t>({-1, 2, 3, 5}));
      ASSERT_OK(apse_scan(APSE_OP_SUM, APSE_TYPE_INT16, dst, src, 4, 0));
      ASSERT_OK(apse_reduce_to(APSE_OP_PRODUCT, APSE_TYPE_INT16, src, 4, dst, kNoIndex));
      EXPECT_EQ(read_bytes(dst, 8), raw<std::int16_t>({-30, 2, 4, 9}));
      const Guarded keys{gpu(), Bytes{1, 0}};
      ASSERT_OK(apse_sort_pairs(APSE_TYPE_BOOL, keys.at(), keys.at(), 4, dst, src, 2, 0));
      EXPECT_EQ(read_bytes(dst, 8), raw<std::int16_t>({2, 5, 3, -1}));
    }
  }
}

TEST_F(Algorithm, QueuedCallsDoNotWaitAndKeepTheirBlocks) {
  SKIP_UNLESS_STREAMS_OVERLAP();
  if (!gpus_run_algorithms()) GTEST_SKIP() << "the library has no kernels for this GPU";
  constexpr std::size_t kCount = 20'000;
  const apse_ptr ones = allocate_filled(gpu(), kCount, 1);
  const apse_ptr result = allocate_filled(host, 1, 0);
  const Gate gate = new_gate();
  gate.hold(gpu());
  ASSERT_OK(apse_scan(APSE_OP_SUM, APSE_TYPE_UINT8, ones, ones, kCount, 0));
  ASSERT_OK(apse_sort(APSE_TYPE_UINT8, ones, ones, kCount, APSE_SORT_DESCENDING));
  ASSERT_OK(apse_reduce_to(APSE_OP_MIN, APSE_TYPE_UINT8, ones, 2, result, kNoIndex));
  ASSERT_OK(apse_free(ones));

  as_another_task([&] {
    const apse_ptr twos = allocate_filled(gpu(), kCount, 2);
    EXPECT_NE(twos.addr, ones.addr);
    std::uint8_t sum = 0;
    EXPECT_OK(apse_reduce(APSE_OP_SUM, APSE_TYPE_UINT8, twos, 100, &sum, nullptr));
    EXPECT_EQ(sum, 200);
  });
  expect_to_wait_for(
      gate, [&] { as_another_task([&] { EXPECT_EQ(read_bytes(result, 1), Bytes{255}); }); });
}

TEST_F(Algorithm, TheHostWaitsForTheCopyThatFillsItsSource) {
  const apse_ptr pinned = allocate_filled(host, 100, 0);
  const apse_ptr ones = allocate_filled(gpu(), 100, 1);
  const Gate gate = new_gate();
  gate.hold(gpu());
  ASSERT_OK(apse_copy(pinned, ones, 100));
  std::int8_t sum = 0;
  expect_to_wait_for(
      gate, [&] { check(apse_reduce(APSE_OP_SUM, APSE_TYPE_INT8, pinned, 100, &sum, nullptr)); });
  EXPECT_EQ(sum, 100);
}

TEST_F(Algorithm, WarmCallsNeitherAllocateNorLoad) {
  if (!gpus_run_algorithms()) GTEST_SKIP() << "the library has no kernels for this GPU";
  constexpr std::size_t kCount = 40'000;
  const apse_ptr keys = allocate_filled(gpu(), 4 * kCount, 1);
  std::uint32_t sum = 0;
  probe.reset_counts();
  for (int round = 0; round < 3; ++round) {
    const std::uint64_t allocations = probe.driver_allocations();
    ASSERT_OK(apse_sort(APSE_TYPE_UINT32, keys, keys, kCount, 0));
    ASSERT_OK(apse_scan(APSE_OP_SUM, APSE_TYPE_UINT32, keys, keys, kCount, 0));
    const std::uint64_t launches = probe.count(Call::launch);
    ASSERT_OK(apse_reduce(APSE_OP_SUM, APSE_TYPE_UINT32, keys, kCount, &sum, nullptr));
    EXPECT_EQ(probe.count(Call::launch), launches + 1);
    EXPECT_TRUE(round == 0 || probe.driver_allocations() == allocations);
  }
  EXPECT_EQ(probe.count(Call::load) + probe.count(Call::load_module) + probe.count(Call::copy), 0);
}

TEST_F(Algorithm, WithoutKernelsTheHostStandsIn) {
  // The two pack kernels are loaded first, and then the algorithms'.
  const Call load = runs_on_cpu() ? Call::load : Call::load_module;
  int loads = 0;
  probe.before(load, [&] {
    if (++loads <= 3) impl::fail(APSE_ERR_INVALID, "a planted failure");
  });
  restart([](apse_config& config) { config.sublocales = 1; });
  probe.before(load, {});
  ASSERT_FALSE(gpus_run_algorithms());
  for (const std::size_t count : {0U, 1'000U}) {
    check_folds<double>(gpu(), APSE_OP_MAX, APSE_TYPE_DOUBLE, count);
    check_sorts<std::int8_t, std::uint64_t>(gpu(), APSE_TYPE_INT8, count, 0);
    check_sorts<float, std::uint32_t>(gpu(), APSE_TYPE_FLOAT, count, 0);
  }
  EXPECT_EQ(probe.count(Call::launch), 0U);
}

TEST_F(Algorithm, BadInputIsRefusedByName) {
  const apse_ptr a = allocate_filled(gpu(), 64, 1);
  const apse_ptr b = allocate_filled(gpu(), 64, 2);
  std::int64_t out = 7;
  const auto refused = [](apse_status status, std::string_view cause) {
    return failed(status, APSE_ERR_INVALID, {cause});
  };
  constexpr apse_type kInt = APSE_TYPE_INT32;
  EXPECT_TRUE(refused(apse_reduce(0, kInt, a, 1, &out, nullptr), "0 is no APSE_OP_"));
  EXPECT_TRUE(refused(apse_reduce(APSE_OP_SUM, 12, a, 0, &out, nullptr), "12 is no APSE_TYPE_"));
  EXPECT_TRUE(refused(apse_reduce(APSE_OP_XOR, APSE_TYPE_FLOAT, a, 1, &out, nullptr), "bitwise"));
  EXPECT_TRUE(refused(apse_reduce(APSE_OP_SUM, kInt, a, 1, &out, &out), "`index`"));
  EXPECT_TRUE(refused(apse_reduce(APSE_OP_SUM, kInt, a, 1, nullptr, nullptr), "value is null"));
  EXPECT_TRUE(refused(apse_reduce(APSE_OP_SUM, kInt, a, 1, bytes_at(b), nullptr), "is on GPU"));
  EXPECT_TRUE(refused(apse_reduce(APSE_OP_SUM, kInt, a, 17, &out, nullptr), "past the end"));
  EXPECT_TRUE(refused(apse_reduce(APSE_OP_SUM, kInt, a + 2, 1, &out, nullptr), "not aligned"));
  EXPECT_TRUE(
      refused(apse_reduce(APSE_OP_SUM, kInt, a, SIZE_MAX / 4 + 2, &out, nullptr), "overflows"));
  EXPECT_TRUE(refused(apse_reduce_to(APSE_OP_SUM, kInt, a, 4, a, kNoIndex), "overlaps"));
  EXPECT_TRUE(refused(apse_reduce_to(APSE_OP_MIN, kInt, a, 4, b, b), "overlaps"));
  EXPECT_TRUE(refused(apse_scan(APSE_OP_SUM, kInt, a + 4, a, 4, 0), "overlaps"));
  EXPECT_TRUE(refused(apse_scan(APSE_OP_SUM, kInt, a, a, 4, 2), "flags 0x2"));
  EXPECT_TRUE(refused(apse_sort(kInt, a, {{0, 999}, 0}, 0, 0), "no sublocale 999"));
  EXPECT_TRUE(refused(apse_sort_pairs(kInt, a, a, 3, b, b, 4, 0), "not 3"));
  EXPECT_TRUE(refused(apse_sort_pairs(kInt, b, a, 4, a, b, 4, 0), "overlaps"));
  EXPECT_EQ(out, 7);
  EXPECT_EQ(read_bytes(a, 64), Bytes(64, 1));
  EXPECT_EQ(read_bytes(b, 64), Bytes(64, 2));
}

}  // namespace
}  // namespace apse::test
