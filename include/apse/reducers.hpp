// Values that a `forall` can reduce.
#pragma once

#include <apse/detail/compiler.hpp>
#include <apse/domain.hpp>

#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace apse {

/// Plain data whose default value is the identity of its APSE_KERNEL `merge`, which must be
/// associative and commutative, up to rounding.
template <class R>
concept reducer = std::is_trivially_copyable_v<R> && std::is_default_constructible_v<R> &&
    std::is_copy_assignable_v<R> && requires(R& into, const R& other) {
  into.merge(other);
};

namespace detail {

template <class T>
APSE_KERNEL constexpr bool is_nan([[maybe_unused]] const T& value) {
  if constexpr (std::is_floating_point_v<T>) {
    return value != value;  // NOLINT(misc-redundant-expression): std::isnan is not constexpr
  } else {
    return false;
  }
}

/// Under -ffast-math a compiler may make anything of a comparison with an infinity.
#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
inline constexpr bool honors_infinities = false;
#else
inline constexpr bool honors_infinities = true;
#endif

/// The order of `min` or `max`. A NaN beats every number.
template <class T, bool kPrefersLow>
struct extreme {
  static APSE_KERNEL constexpr T identity() {
    using limits = std::numeric_limits<T>;
    static_assert(limits::is_specialized, "min and max need std::numeric_limits for an identity");
    if constexpr (limits::has_infinity && honors_infinities) {
      return kPrefersLow ? limits::infinity() : -limits::infinity();
    } else {
      return kPrefersLow ? limits::max() : limits::lowest();
    }
  }
  /// False if either is a NaN.
  static APSE_KERNEL constexpr bool precedes(const T& a, const T& b) {
    return kPrefersLow ? a < b : b < a;
  }
  static APSE_KERNEL constexpr bool beats(const T& a, const T& b) {
    bool wins = precedes(a, b);
    wins |= is_nan(a) > is_nan(b);
    return wins;
  }
  static APSE_KERNEL constexpr T combine(const T& a, const T& b) { return beats(b, a) ? b : a; }
};

template <class T>
struct adding {
  static APSE_KERNEL constexpr T identity() { return T{}; }
  static APSE_KERNEL constexpr auto combine(const T& a, const T& b) { return a + b; }
};
template <class T>
struct multiplying {
  static APSE_KERNEL constexpr T identity() { return T(1); }
  static APSE_KERNEL constexpr auto combine(const T& a, const T& b) { return a * b; }
};
template <std::integral T>
struct anding {
  static APSE_KERNEL constexpr T identity() { return static_cast<T>(-1); }
  static APSE_KERNEL constexpr auto combine(T a, T b) { return a & b; }
};
template <std::integral T>
struct oring {
  static APSE_KERNEL constexpr T identity() { return T{}; }
  static APSE_KERNEL constexpr auto combine(T a, T b) { return a | b; }
};
template <std::integral T>
struct xoring {
  static APSE_KERNEL constexpr T identity() { return T{}; }
  static APSE_KERNEL constexpr auto combine(T a, T b) { return a ^ b; }
};

}  // namespace detail

/// A reducer of one value, by an operator's `identity()` and `combine(a, b)`.
template <class T, class Operator>
class fold {
 public:
  using value_type = T;

  fold() = default;
  APSE_KERNEL constexpr explicit fold(const T& start) : value_(start) {}

  APSE_KERNEL constexpr void take(const T& value) {
    value_ = static_cast<T>(Operator::combine(value_, value));
  }
  APSE_KERNEL constexpr void merge(const fold& other) { take(other.value_); }
  [[nodiscard]] APSE_KERNEL constexpr T value() const { return value_; }

  APSE_KERNEL constexpr void operator+=(
      const T& value) requires std::is_same_v<Operator, detail::adding<T>> {
    take(value);
  }
  APSE_KERNEL constexpr void operator*=(
      const T& value) requires std::is_same_v<Operator, detail::multiplying<T>> {
    take(value);
  }

  // Not private, or older g++ could not look for pointers in a closure that holds one of these.
  T value_ = Operator::identity();
};

template <class T>
using sum = fold<T, detail::adding<T>>;
template <class T>
using product = fold<T, detail::multiplying<T>>;
/// Of nothing, these are infinite if T can be, except under -ffast-math. If any value is a NaN, so
/// is the result.
template <class T>
using min = fold<T, detail::extreme<T, true>>;
template <class T>
using max = fold<T, detail::extreme<T, false>>;
template <class T>
using bit_and = fold<T, detail::anding<T>>;
template <class T>
using bit_or = fold<T, detail::oring<T>>;
template <class T>
using bit_xor = fold<T, detail::xoring<T>>;
using logical_and = bit_and<bool>;
using logical_or = bit_or<bool>;

/// The best value and its index in N dimensions. Of equal values, the lowest index wins.
template <class T, int N, class Order>
class located {
 public:
  using value_type = T;
  static constexpr bool branches = N > 1;  ///< On each value that a GPU gives it.

  APSE_KERNEL constexpr void take(const T& value, const point<N>& index) {
#ifdef APSE_DETAIL_ON_DEVICE
    const bool is_somewhere = index[0] != nowhere;
    __builtin_assume(is_somewhere);  // So the first value needs no test.
#endif
    consider(value, index);
  }
  template <std::convertible_to<std::int64_t>... Indices>
  APSE_KERNEL constexpr void take(const T& value, Indices... index) {
    static_assert(sizeof...(Indices) == N, "give one index for each dimension");
    take(value, point<N>{static_cast<std::int64_t>(index)...});
  }
  APSE_KERNEL constexpr void merge(const located& other) { consider(other.value_, other.index_); }

  [[nodiscard]] APSE_KERNEL constexpr T value() const { return value_; }
  /// False if it has taken nothing.
  [[nodiscard]] APSE_KERNEL constexpr bool has_location() const { return index_[0] != nowhere; }
  /// If it has one: an integer in one dimension, otherwise a point.
  [[nodiscard]] APSE_KERNEL constexpr auto location() const {
    if constexpr (N == 1) {
      return index_[0];
    } else {
      return index_;
    }
  }

  /// No range holds this index, and it loses every tie.
  static constexpr std::int64_t nowhere = std::numeric_limits<std::int64_t>::max();

  // Not private, as in fold.
  T value_ = Order::identity();
  point<N> index_ = point<N>::all(nowhere);

 private:
  APSE_KERNEL constexpr void consider(const T& value, const point<N>& index) {
#ifdef APSE_DETAIL_ON_DEVICE
    if constexpr (branches && std::is_arithmetic_v<T>) {
      // Several indices take long to compare and keep. This one test turns nearly every value away,
      // also where many are equal and indices rise.
      bool is_worse = value == value_;
      is_worse &= index[0] > index_[0];
      is_worse |= Order::precedes(value_, value);
      if (is_worse) return;
    }
#else
    if (Order::precedes(value_, value)) return;
#endif
    const bool loses = Order::beats(value_, value);
    const bool beats = Order::beats(value, value_);
    bool wins = false;
    for (int d = N - 1; d >= 0; --d) wins = index[d] == index_[d] ? wins : index[d] < index_[d];
    wins |= beats;
    wins &= !loses;
    value_ = wins ? value : value_;
    for (int d = 0; d < N; ++d) index_[d] = wins ? index[d] : index_[d];
  }
};

template <class T, int N = 1>
using minloc = located<T, N, detail::extreme<T, true>>;
template <class T, int N = 1>
using maxloc = located<T, N, detail::extreme<T, false>>;

}  // namespace apse
