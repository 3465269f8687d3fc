// Addresses and sizes.
#pragma once

#include <cstddef>
#include <cstdint>

namespace apse::impl {

/// An address in the one space that the host and all of its GPUs share.
using Address = std::uint64_t;

inline constexpr std::size_t KiB = 1024;
inline constexpr std::size_t MiB = 1024 * KiB;
inline constexpr std::size_t GiB = 1024 * MiB;

/// No size or address reaches this, so sums of a few of them cannot overflow.
inline constexpr std::uint64_t kAddressLimit = std::uint64_t{1} << 57;

/// `multiple` is a power of two.
constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t multiple) {
  return (value + multiple - 1) & ~(multiple - 1);
}

inline Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }
inline std::byte* pointer_to(Address address) { return reinterpret_cast<std::byte*>(address); }

/// The bytes [begin, end).
struct Range {
  Address begin = 0;
  Address end = 0;

  [[nodiscard]] static constexpr Range of(Address begin, std::size_t bytes) {
    return {begin, begin + bytes};
  }
  [[nodiscard]] constexpr std::size_t bytes() const { return end - begin; }
  [[nodiscard]] constexpr bool overlaps(Range other) const {
    return begin < other.end && other.begin < end;
  }
  [[nodiscard]] constexpr bool contains(Range other) const {
    return begin <= other.begin && other.end <= end;
  }
};

}  // namespace apse::impl
