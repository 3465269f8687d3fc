// The page-locked memory through which a worker's items travel to and from its place.
#pragma once

#include <apse/memory.h>
#include <apse/transfer.h>

#include <apse/array.hpp>
#include <apse/detail/buffer.hpp>
#include <apse/error.hpp>
#include <apse/place.hpp>
#include <apse/slice.hpp>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

namespace apse::dist::detail {

/// It grows as needed. Each use overwrites the last.
template <class T>
class item_staging {
 public:
  void load(std::span<const T> items) {
    make_room(items.size());
    check(apse_host_access(data(), bytes(), APSE_WRITE));
    std::copy(items.begin(), items.end(), data());
  }

  /// What was loaded, in an array that lives here. Returns once the copy is queued.
  [[nodiscard]] apse::array<T> copy_here() const {
    apse::array<T> items(static_cast<std::int64_t>(size_), uninitialized);
    check(apse_copy(items.ptr(), block_.ptr(), bytes()));
    return items;
  }

  /// Returns with the items.
  std::span<const T> fetch(const apse::slice<const T>& items) {
    const std::int64_t count = items.size();
    const std::int64_t pitch = items.pitches()[0];
    const std::int64_t dense = 1;
    make_room(static_cast<std::size_t>(count));
    if (pitch == dense) {
      check(apse_get(data(), items.ptr(), bytes()));
    } else {
      check(apse_copy_strided(block_.ptr(), &dense, items.ptr(), &pitch, &count, 1, sizeof(T)));
      check(apse_host_access(data(), bytes(), APSE_READ));
    }
    return {data(), size_};
  }

 private:
  [[nodiscard]] T* data() const { return reinterpret_cast<T*>(block_.ptr().addr); }
  [[nodiscard]] std::size_t bytes() const { return size_ * sizeof(T); }

  void make_room(std::size_t size) {
    size_ = size;
    if (bytes() <= room_) return;
    block_ = apse::detail::buffer{here().host(), std::bit_ceil(bytes()), alignof(T)};
    room_ = std::bit_ceil(bytes());
  }

  apse::detail::buffer block_;
  std::size_t room_ = 0;  ///< In bytes.
  std::size_t size_ = 0;
};

}  // namespace apse::dist::detail
