// Reduce, scan and sort as plain loops, and checks of the library against them.
#pragma once

#include <algorithm>
#include <compare>
#include <cstring>
#include <limits>
#include <random>

#include "tests/support/runtime_test.hpp"

namespace apse::test {

using Algorithm = RuntimeTest;

inline constexpr apse_ptr kNoIndex{};

/// One byte that is 0 or 1. Unlike `bool`, a vector of it is an array.
using Flag = char8_t;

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

}  // namespace apse::test
