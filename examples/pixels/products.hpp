// What the stages of the pixel chain hand to each other.
#pragma once

#include <apse/array.hpp>
#include <array>
#include <compare>
#include <cstdint>
#include <type_traits>

namespace pixels {

inline constexpr int kModules = 1856;
inline constexpr int kColumns = 160;
inline constexpr int kRows = 416;
inline constexpr int kBins = 104;

/// A pixel that has fired.
struct Digi {
  std::uint16_t module;
  std::uint16_t y;
  std::uint8_t x;
  std::uint8_t adc;
};

/// An event, sorted by module.
struct Digis {
  apse::array<Digi> all;
  apse::array<std::int32_t> first_of_module;
};

struct alignas(4) Pixel {
  std::int16_t x, y;

  bool operator==(const Pixel&) const = default;
};
/// Stands for a digi below the threshold, and touches no real pixel.
inline constexpr std::int16_t kNowhere = -9;

struct Kept {
  apse::array<Pixel> pixels;  ///< One for each digi.
};

inline constexpr std::int32_t kNoCluster = -1;

struct Clusters {
  apse::array<std::int32_t> seeds;  ///< For each digi, the first of its cluster.
};

/// Coordinates are in sixteenths of a pixel.
struct Hit {
  std::uint32_t module, x, y, charge;

  // NOLINTNEXTLINE(modernize-use-nullptr): it misreads the comparison with 0
  auto operator<=>(const Hit&) const = default;
};

struct Hits {
  apse::array<Hit> all;  ///< In no fixed order.
};

struct Totals {
  std::uint64_t digis = 0, kept = 0, clusters = 0, hits = 0, checksum = 0;
  std::array<std::uint64_t, kBins> bins{};

  bool operator==(const Totals&) const = default;
  void operator+=(const Totals& other);
  /// The sum over the bins of the count times the bin's number, from 1.
  [[nodiscard]] std::uint64_t weight() const;
};

}  // namespace pixels
