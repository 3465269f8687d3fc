// Standard containers in page-locked memory.
#pragma once

#include <apse/init.h>
#include <apse/memory.h>

#include <apse/detail/buffer.hpp>
#include <apse/error.hpp>
#include <apse/place.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <new>
#include <utility>

namespace apse {

/// What a std::pmr container expects of a full pool, with Apse's account of it.
class pool_exhausted : public std::bad_alloc {
 public:
  // NOLINTNEXTLINE(bugprone-throw-keyword-missing): its text is kept
  explicit pool_exhausted(error cause) : cause_{std::move(cause)} {}
  [[nodiscard]] const char* what() const noexcept override { return cause_.what(); }

 private:
  error cause_;
};

/// This locale's page-locked pool, for one run of Apse. Copies borrow its memory instead of staging
/// it, and a container may be destroyed while they do. Unlike an array, a container does not wait
/// for them: call fence() before touching its elements. Thread-safe.
class pinned_resource : public std::pmr::memory_resource {
 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    try {
      // A resource never returns null, even for no bytes.
      const std::size_t at_least_one = std::max<std::size_t>(bytes, 1);
      return reinterpret_cast<void*>(detail::buffer::allocate(host_, at_least_one, alignment).addr);
    } catch (const error& failure) {
      if (failure.status() == APSE_ERR_NO_MEMORY) throw pool_exhausted{failure};
      throw;
    }
  }

  void do_deallocate(void* block, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    if (generation_ != apse_generation()) return;  // The memory went with its run.
    static_cast<void>(apse_free({host_, reinterpret_cast<std::uint64_t>(block)}));
  }

  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    const auto* const pinned = dynamic_cast<const pinned_resource*>(&other);
    return pinned != nullptr && pinned->generation_ == generation_;
  }

  place host_ = here().host();
  std::uint64_t generation_ = apse_generation();
};

}  // namespace apse
