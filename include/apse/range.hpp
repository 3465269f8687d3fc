// Evenly spaced indices.
#pragma once

#include <apse/detail/compiler.hpp>
#include <apse/error.hpp>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <string>

namespace apse {

/// The indices first(), first() + stride(), ... below last(). Plain data.
class range {
 public:
  class iterator;

  range() = default;
  /// 0 to `count`, which is left out. A negative count is an error.
  range(std::int64_t count) : size_{count} {  // NOLINT(*-explicit-*): so that domain{n, m} works
    if (count < 0) refuse("a size of " + std::to_string(count) + " is negative");
  }
  /// `first` to `last`, which is left out. Empty unless `first < last`.
  range(std::int64_t first, std::int64_t last) : first_{first} {
    if (last > first && __builtin_sub_overflow(last, first, &size_)) refuse_overflow();
  }

  [[nodiscard]] APSE_KERNEL constexpr std::int64_t first() const { return first_; }
  /// One above the highest index.
  [[nodiscard]] APSE_KERNEL constexpr std::int64_t last() const {
    return empty() ? first_ : (*this)[size_ - 1] + 1;
  }
  [[nodiscard]] APSE_KERNEL constexpr std::int64_t stride() const { return stride_; }
  [[nodiscard]] APSE_KERNEL constexpr std::int64_t size() const { return size_; }
  [[nodiscard]] APSE_KERNEL constexpr bool empty() const { return size_ == 0; }
  /// Whether no index between its ends is skipped.
  [[nodiscard]] APSE_KERNEL constexpr bool is_dense() const { return stride_ == 1 || size_ <= 1; }

  /// The index at a position, which counts from 0; and the reverse. Neither checks.
  APSE_KERNEL constexpr std::int64_t operator[](std::int64_t position) const {
    return first_ + position * stride_;
  }
  [[nodiscard]] APSE_KERNEL constexpr std::int64_t position_of(std::int64_t index) const {
    return stride_ == 1 ? index - first_ : (index - first_) / stride_;
  }

  [[nodiscard]] APSE_KERNEL constexpr bool contains(std::int64_t index) const {
    return index >= first_ && index < last() && (stride_ == 1 || (index - first_) % stride_ == 0);
  }
  [[nodiscard]] APSE_KERNEL constexpr bool contains(range part) const {
    if (part.empty()) return true;
    return contains(part.first_) && contains(part.last() - 1) &&
           (part.size_ == 1 || part.stride_ % stride_ == 0);
  }

  /// Every `step`-th index, from the first. A step below 1 is an error.
  [[nodiscard]] range by(std::int64_t step) const {
    if (step < 1) refuse("a stride of " + std::to_string(step) + " is not positive");
    const std::int64_t size = empty() ? 0 : (size_ - 1) / step + 1;
    return spaced(first_, size, times(stride_, step));
  }

  /// The indices at some of its positions. These may lie beyond its ends.
  [[nodiscard]] range at(range positions) const {
    return spaced(plus(first_, times(positions.first_, stride_)), positions.size_,
                  times(stride_, positions.stride_));
  }

  /// The reverse, for some of its indices. It does not check them.
  [[nodiscard]] range positions_of(range part) const {
    if (part.empty()) return {};
    return spaced(position_of(part.first_), part.size_,
                  part.size_ == 1 ? 1 : part.stride_ / stride_);
  }

  /// With `steps` more indices at each end, or fewer if that is negative. An empty one stays empty.
  [[nodiscard]] range expand(std::int64_t steps) const {
    return empty() ? *this : at({times(steps, -1), plus(size_, steps)});
  }

  [[nodiscard]] range shift(std::int64_t offset) const {
    return spaced(plus(first_, offset), size_, stride_);
  }

  /// The indices that both have.
  friend range intersect(range a, range b) {
    if (a.stride_ < b.stride_) std::swap(a, b);
    const std::int64_t low = std::max(a.first_, b.first_);
    const std::int64_t high = std::min(a.last(), b.last());
    if (low >= high) return {low, low};
    const auto positions_below = [&](std::int64_t index) {
      return index == a.first_ ? 0 : a.position_of(index - 1) + 1;
    };
    const std::int64_t begin = positions_below(low);
    const std::int64_t end = positions_below(high);
    // Within one period, a common index has turned up or never will.
    const std::int64_t period = b.stride_ / std::gcd(a.stride_, b.stride_);
    for (std::int64_t position = begin; position < end && position - begin < period; ++position) {
      if (b.contains(a[position])) return a.at(range{position, end}.by(period));
    }
    return {low, low};
  }

  /// Whether they have the same indices.
  friend APSE_KERNEL constexpr bool operator==(range a, range b) {
    return a.size_ == b.size_ && a.contains(b);
  }

  [[nodiscard]] APSE_KERNEL constexpr iterator begin() const;
  [[nodiscard]] APSE_KERNEL constexpr iterator end() const;

  // Not private, or older g++ could not look for pointers in a closure that holds one of these.
  std::int64_t first_ = 0;
  std::int64_t size_ = 0;
  std::int64_t stride_ = 1;

 private:
  static range spaced(std::int64_t first, std::int64_t size, std::int64_t stride) {
    if (size > 0) static_cast<void>(plus(first, plus(times(size - 1, stride), 1)));
    range made;
    made.first_ = first;
    made.size_ = size;
    made.stride_ = stride;
    return made;
  }
  static std::int64_t plus(std::int64_t a, std::int64_t b) {
    if (__builtin_add_overflow(a, b, &a)) refuse_overflow();
    return a;
  }
  static std::int64_t times(std::int64_t a, std::int64_t b) {
    if (__builtin_mul_overflow(a, b, &a)) refuse_overflow();
    return a;
  }
  [[noreturn, gnu::cold]] static void refuse_overflow() { refuse("its indices overflow 64 bits"); }
  [[noreturn, gnu::cold, gnu::noinline]] static void refuse(const std::string& cause) {
    throw error{APSE_ERR_INVALID, "range: " + cause};
  }
};

/// For a serial `for` over a range.
class range::iterator {
 public:
  APSE_KERNEL constexpr iterator(range over, std::int64_t position)
      : over_{over}, position_{position} {}
  APSE_KERNEL constexpr std::int64_t operator*() const { return over_[position_]; }
  APSE_KERNEL constexpr iterator& operator++() {
    ++position_;
    return *this;
  }
  friend APSE_KERNEL constexpr bool operator==(const iterator& a, const iterator& b) {
    return a.position_ == b.position_;
  }

 private:
  range over_;
  std::int64_t position_;
};

APSE_KERNEL constexpr range::iterator range::begin() const { return {*this, 0}; }
APSE_KERNEL constexpr range::iterator range::end() const { return {*this, size_}; }

/// As "[2, 9)" or "[2, 9) by 3".
[[nodiscard, gnu::cold]] inline std::string to_string(range indices) {
  // With operator+, GCC 12.2 may warn of an overlap that is not there.
  std::string text{'['};
  text.append(std::to_string(indices.first())).append(", ");
  text.append(std::to_string(indices.last())).append(")");
  if (!indices.is_dense()) text.append(" by ").append(std::to_string(indices.stride()));
  return text;
}

}  // namespace apse
