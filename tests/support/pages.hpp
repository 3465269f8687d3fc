// Ordinary memory straight from mmap.
#pragma once

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>

#include "tests/support/runtime_test.hpp"

namespace apse::test {

class Pages {
 public:
  explicit Pages(std::size_t bytes)
      : bytes_{bytes},
        first_{mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)} {
    if (first_ == MAP_FAILED) throw std::bad_alloc{};
  }
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages() { munmap(first_, bytes_); }

  [[nodiscard]] std::uint8_t* data() const { return static_cast<std::uint8_t*>(first_); }

  /// Makes a part show the same few pages over and over, as fresh gigabytes take long to touch.
  void fold(std::size_t first, std::size_t last) const {
    constexpr std::size_t kFoldBytes = 8 * MiB;
    const int file = memfd_create("fold", 0);
    EXPECT_EQ(ftruncate(file, kFoldBytes), 0);
    for (std::size_t at = first; at < last; at += kFoldBytes) {
      EXPECT_NE(mmap(data() + at, std::min(kFoldBytes, last - at), PROT_READ | PROT_WRITE,
                     MAP_SHARED | MAP_FIXED | MAP_POPULATE, file, 0),
                MAP_FAILED);
    }
    close(file);
  }

 private:
  std::size_t bytes_;
  void* first_;
};

}  // namespace apse::test
