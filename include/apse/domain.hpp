// Boxes of indices, in one to four dimensions.
#pragma once

#include <apse/detail/compiler.hpp>
#include <apse/error.hpp>
#include <apse/range.hpp>

#include <concepts>
#include <cstdint>
#include <string>

namespace apse {

inline constexpr int max_rank = 4;

/// One number for each of N dimensions: an index, a shape or an offset.
template <int N>
struct point {
  point() = default;
  // NOLINTNEXTLINE(*-explicit-*): so that get({i}) works
  APSE_KERNEL constexpr point(std::int64_t i) requires(N == 1) : coordinates{i} {}
  APSE_KERNEL constexpr point(std::int64_t i, std::int64_t j) requires(N == 2)
      : coordinates{i, j} {}
  APSE_KERNEL constexpr point(std::int64_t i, std::int64_t j, std::int64_t k) requires(N == 3)
      : coordinates{i, j, k} {}
  APSE_KERNEL constexpr point(std::int64_t i, std::int64_t j, std::int64_t k,
                              std::int64_t l) requires(N == 4)
      : coordinates{i, j, k, l} {}
  template <std::integral... More>
  // NOLINTNEXTLINE(*-explicit-*): it has to be chosen to give its message
  APSE_KERNEL constexpr point(std::int64_t /*first*/,
                              More... /*more*/) requires(1 + sizeof...(More) != N)
      : coordinates{} {
    static_assert(1 + sizeof...(More) == N, "give one coordinate for each dimension");
  }

  std::int64_t coordinates[N];  // NOLINT(*-c-arrays): std::array is not for every device compiler

  APSE_KERNEL constexpr std::int64_t& operator[](int dimension) { return coordinates[dimension]; }
  APSE_KERNEL constexpr std::int64_t operator[](int dimension) const {
    return coordinates[dimension];
  }
  friend APSE_KERNEL constexpr bool operator==(const point& a, const point& b) {
    for (int d = 0; d < N; ++d) {
      if (a[d] != b[d]) return false;
    }
    return true;
  }

  /// The same number in every dimension.
  [[nodiscard]] static APSE_KERNEL constexpr point all(std::int64_t value) {
    point made{};
    for (std::int64_t& coordinate : made.coordinates) coordinate = value;
    return made;
  }
};

template <class... Coordinates>
point(Coordinates...) -> point<sizeof...(Coordinates)>;

/// The product of N ranges: `domain{n, m}`, or `domain{{1, n - 1}, range{0, m}.by(2)}`. Plain data.
/// Its order is that of C: the last index changes fastest.
template <int N>
class domain {
  static_assert(N >= 1 && N <= max_rank, "a domain has one to four dimensions");

 public:
  static constexpr int rank = N;

  domain() = default;
  domain(range a) requires(N == 1) : ranges_{a} {}  // NOLINT(*-explicit-*): the same thing
  domain(range a, range b) requires(N == 2) : ranges_{a, b} {}
  domain(range a, range b, range c) requires(N == 3) : ranges_{a, b, c} {}
  domain(range a, range b, range c, range d) requires(N == 4) : ranges_{a, b, c, d} {}

  APSE_KERNEL constexpr range& operator[](int dimension) { return ranges_[dimension]; }
  APSE_KERNEL constexpr const range& operator[](int dimension) const { return ranges_[dimension]; }

  /// The number of points, which must fit 63 bits; checked_size() makes sure.
  [[nodiscard]] APSE_KERNEL constexpr std::int64_t size() const {
    std::uint64_t product = 1;
    for (const range& each : ranges_) product *= static_cast<std::uint64_t>(each.size());
    return static_cast<std::int64_t>(product);
  }
  [[nodiscard]] APSE_KERNEL constexpr bool empty() const {
    bool found = false;
    for (const range& each : ranges_) found = found || each.empty();
    return found;
  }
  [[nodiscard]] APSE_KERNEL constexpr bool is_dense() const {
    bool all = true;
    for (const range& each : ranges_) all = all && each.is_dense();
    return all;
  }
  [[nodiscard]] APSE_KERNEL constexpr point<N> shape() const {
    point<N> sizes{};
    for (int d = 0; d < N; ++d) sizes[d] = ranges_[d].size();
    return sizes;
  }
  [[nodiscard]] APSE_KERNEL constexpr point<N> first() const {
    point<N> corner{};
    for (int d = 0; d < N; ++d) corner[d] = ranges_[d].first();
    return corner;
  }

  [[nodiscard]] APSE_KERNEL constexpr bool contains(const point<N>& index) const {
    bool all = true;
    for (int d = 0; d < N; ++d) all = all && ranges_[d].contains(index[d]);
    return all;
  }
  [[nodiscard]] APSE_KERNEL constexpr bool contains(const domain& part) const {
    bool all = true;
    for (int d = 0; d < N; ++d) all = all && ranges_[d].contains(part[d]);
    return all || part.empty();
  }

  /// As for a range, in each dimension.
  [[nodiscard]] domain by(const point<N>& steps) const {
    return each([&](int d) { return ranges_[d].by(steps[d]); });
  }
  [[nodiscard]] domain by(std::int64_t step) const { return by(point<N>::all(step)); }
  [[nodiscard]] domain expand(const point<N>& steps) const {
    return each([&](int d) { return ranges_[d].expand(steps[d]); });
  }
  [[nodiscard]] domain expand(std::int64_t steps) const { return expand(point<N>::all(steps)); }
  [[nodiscard]] domain shift(const point<N>& offset) const {
    return each([&](int d) { return ranges_[d].shift(offset[d]); });
  }

  /// The points that both have.
  friend domain intersect(domain a, const domain& b) {
    for (int d = 0; d < N; ++d) a[d] = intersect(a[d], b[d]);
    return a;
  }

  /// Whether they have the same points.
  friend APSE_KERNEL constexpr bool operator==(const domain& a, const domain& b) {
    return a.contains(b) && b.contains(a);
  }

  // Not private, or older g++ could not look for pointers in a closure that holds one of these.
  range ranges_[N];  // NOLINT(*-c-arrays): as in point

 private:
  template <class Change>
  domain each(Change range_for) const {
    domain changed;
    for (int d = 0; d < N; ++d) changed[d] = range_for(d);
    return changed;
  }
};

domain(range)->domain<1>;
domain(range, range)->domain<2>;
domain(range, range, range)->domain<3>;
domain(range, range, range, range)->domain<4>;

namespace detail {

template <int N, class Text>
std::string joined(const char* separator, Text text_of) {
  std::string all = text_of(0);
  for (int d = 1; d < N; ++d) all += separator + text_of(d);
  return all;
}

/// As "3 x 4".
template <int N>
std::string shape_text(const domain<N>& indices) {
  return joined<N>(" x ", [&](int d) { return std::to_string(indices[d].size()); });
}

}  // namespace detail

/// As "7" or "(3, 4)".
template <int N>
[[nodiscard, gnu::cold]] std::string to_string(const point<N>& index) {
  const std::string list = detail::joined<N>(", ", [&](int d) { return std::to_string(index[d]); });
  return N == 1 ? list : std::string{"("} + list + ")";
}

/// As "[0, 3) x [0, 8) by 2".
template <int N>
[[nodiscard, gnu::cold]] std::string to_string(const domain<N>& indices) {
  return detail::joined<N>(" x ", [&](int d) { return to_string(indices[d]); });
}

/// The number of points, or an error if that overflows.
template <int N>
[[nodiscard]] std::int64_t checked_size(const domain<N>& indices) {
  if (indices.empty()) return 0;
  std::int64_t product = 1;
  for (int d = 0; d < N; ++d) {
    if (__builtin_mul_overflow(product, indices[d].size(), &product)) {
      throw error{APSE_ERR_INVALID,
                  "domain: a size of " + detail::shape_text(indices) + " overflows"};
    }
  }
  return product;
}

}  // namespace apse
