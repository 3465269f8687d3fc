// What a kernel captures of an array.
#pragma once

#include <apse/detail/compiler.hpp>

#include <cstdint>
#include <type_traits>

namespace apse {

/// An address and a length. It owns nothing, checks nothing and never waits.
template <class T>
class view {
 public:
  view() = default;
  APSE_KERNEL constexpr view(T* data, std::int64_t size) : data_{data}, size_{size} {}

  template <class Mutable, class = std::enable_if_t<std::is_same_v<const Mutable, T>>>
  APSE_KERNEL constexpr view(view<Mutable> other)  // NOLINT(*-explicit-*): as T* to const T*
      : view{other.data(), other.size()} {}

  APSE_KERNEL constexpr T& operator[](std::int64_t index) const { return data_[index]; }
  [[nodiscard]] APSE_KERNEL constexpr std::int64_t size() const { return size_; }
  [[nodiscard]] APSE_KERNEL constexpr T* data() const { return data_; }
  [[nodiscard]] APSE_KERNEL constexpr T* begin() const { return data_; }
  [[nodiscard]] APSE_KERNEL constexpr T* end() const { return data_ + size_; }

 private:
  T* data_ = nullptr;
  std::int64_t size_ = 0;
};

}  // namespace apse
