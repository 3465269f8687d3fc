// The untyped block behind an array.
#pragma once

#include <apse/init.h>
#include <apse/memory.h>

#include <apse/error.hpp>
#include <apse/place.hpp>

#include <cstddef>
#include <cstdint>
#include <utility>

namespace apse::detail {

/// Owns one block. Null once moved from.
class buffer {
 public:
  buffer() = default;
  buffer(place where, std::size_t bytes, std::size_t alignment) : buffer{} {
    if (alignment <= APSE_MIN_ALIGNMENT) {
      check(apse_alloc(where, bytes, &ptr_));
    } else {
      apse_alloc_options options = APSE_ALLOC_OPTIONS_INIT;
      options.alignment = alignment;
      check(apse_alloc_with(where, bytes, &options, &ptr_));
    }
    generation_ = apse_generation();
    if (bytes > 0 && where.is_host()) check(apse_block_activity(ptr_, &activity_));
  }
  buffer(buffer&& other) noexcept { swap(other); }
  buffer& operator=(buffer&& other) noexcept {
    buffer{std::move(other)}.swap(*this);
    return *this;
  }
  // If Apse has stopped since, the memory is gone, and its address may be another block's.
  ~buffer() {
    if (ptr_.addr != 0 && generation_ == apse_generation()) static_cast<void>(apse_free(ptr_));
  }

  [[nodiscard]] apse_ptr ptr() const noexcept { return ptr_; }

  /// False if the CPU may certainly make this access at once.
  [[nodiscard]] bool may_conflict(apse_access access) const noexcept {
    const std::uint32_t busy = __atomic_load_n(activity_, __ATOMIC_ACQUIRE);
    return (access == APSE_READ ? busy & APSE_WRITE : busy) != 0;
  }

 private:
  static constexpr std::uint32_t always_busy = APSE_READ | APSE_WRITE;

  void swap(buffer& other) noexcept {
    std::swap(ptr_, other.ptr_);
    std::swap(activity_, other.activity_);
    std::swap(generation_, other.generation_);
  }

  apse_ptr ptr_{{0, APSE_HOST}, 0};
  const std::uint32_t* activity_ = &always_busy;
  std::uint64_t generation_ = 0;
};

}  // namespace apse::detail
