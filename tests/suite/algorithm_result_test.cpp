// What reduce, scan and sort give.
#include <bit>
#include <cmath>
#include <limits>
#include <random>

#include "tests/suite/algorithm_checks.hpp"

namespace apse::test {
namespace {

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
    for (const std::size_t count :
         {0U, 1U, 37U, 1'280U, 1'281U, 4'864U, 4'865U, 8'960U, 8'961U, 12'001U}) {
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
  if (runs_on_cpu() || is_slow_run() || !library_has_kernels())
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

}  // namespace
}  // namespace apse::test
