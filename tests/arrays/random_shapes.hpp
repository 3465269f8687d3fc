// Seeded domains for property tests, and the plain loops that judge them.
#pragma once

#include <apse/domain.hpp>

#include <cstdint>
#include <random>
#include <vector>

namespace apse::test {

class Dice {
 public:
  explicit Dice(int seed) : engine_{static_cast<std::uint64_t>(seed)} {}

  /// Both ends can come up.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(engine_() % static_cast<std::uint64_t>(high - low + 1));
  }
  bool one_in(std::int64_t chances) { return between(1, chances) == 1; }

  /// With any offsets, and strides up to `most_stride`.
  template <int N>
  domain<N> domain_of(const point<N>& shape, std::int64_t most_stride) {
    domain<N> made;
    for (int d = 0; d < N; ++d) {
      const std::int64_t stride = between(1, most_stride);
      made[d] = range{shape[d] * stride}.by(stride).shift(between(-9, 9));
    }
    return made;
  }

  template <int N>
  point<N> shape_within(const point<N>& most) {
    point<N> shape{};
    for (int d = 0; d < N; ++d) shape[d] = one_in(25) || most[d] == 0 ? 0 : between(1, most[d]);
    return shape;
  }

  /// A part of `whole` with that shape, which may skip indices.
  template <int N>
  domain<N> part_of(const domain<N>& whole, const point<N>& shape) {
    domain<N> made;
    for (int d = 0; d < N; ++d) {
      if (shape[d] == 0) continue;
      const std::int64_t size = whole[d].size();
      const std::int64_t step = shape[d] == 1 ? 1 : between(1, (size - 1) / (shape[d] - 1));
      const std::int64_t span = (shape[d] - 1) * step + 1;
      made[d] = whole[d].at(range{span}.by(step).shift(between(0, size - span)));
    }
    return made;
  }

 private:
  std::mt19937_64 engine_;
};

/// In C's order.
template <int N>
std::vector<point<N>> points_of(const domain<N>& indices) {
  std::vector<point<N>> points(static_cast<std::size_t>(indices.size()));
  std::int64_t number = 0;
  for (point<N>& each : points) {
    std::int64_t rest = number++;
    for (int d = N - 1; d >= 0; rest /= indices[d--].size()) {
      each[d] = indices[d][rest % indices[d].size()];
    }
  }
  return points;
}

/// Where in C's order a point stands.
template <int N>
std::size_t number_of(const point<N>& index, const domain<N>& indices) {
  std::int64_t number = 0;
  for (int d = 0; d < N; ++d) {
    number = number * indices[d].size() + (index[d] - indices[d].first()) / indices[d].stride();
  }
  return static_cast<std::size_t>(number);
}

/// An array of numbers as a serial program would keep it.
template <int N>
struct Serial {
  domain<N> indices;
  std::vector<std::int64_t> values;

  Serial(const domain<N>& over, std::int64_t first) : indices{over} {
    for (std::int64_t k = 0; k < over.size(); ++k) values.push_back(first + k);
  }

  void assign(const domain<N>& to, const Serial& source, const domain<N>& from) {
    std::vector<std::int64_t> taken;
    for (const point<N>& index : points_of(from)) {
      taken.push_back(source.values[number_of(index, source.indices)]);
    }
    auto next = taken.begin();
    for (const point<N>& index : points_of(to)) values[number_of(index, indices)] = *next++;
  }
};

}  // namespace apse::test
