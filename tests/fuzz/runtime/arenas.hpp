// The memory at which requests are aimed: a block of GPU 0, and ordinary pages between guards.
#pragma once

#include <apse/memory.h>
#include <apse/transfer.h>
#include <sys/mman.h>

#include <algorithm>
#include <apse/error.hpp>
#include <array>
#include <span>
#include <vector>

#include "base/units.hpp"
#include "tests/fuzz/target.hpp"

namespace apse::fuzz {

/// Apse must be running for as long as it lives.
class Arenas {
 public:
  /// Of each. It is more than fits inside a request.
  static constexpr std::int16_t kBytes = 24 * 1024;

  Arenas() : guards_{mmap(nullptr, 2 * impl::MiB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)} {
    require(mprotect(impl::pointer_to(start_at(APSE_HOST)), kBytes, PROT_READ | PROT_WRITE) == 0,
            "there are pages to be had");
    check(apse_alloc({0, 0}, kBytes, &block_));
    check(apse_put(block_, known_[0].data(), kBytes));
  }
  Arenas(const Arenas&) = delete;
  Arenas& operator=(const Arenas&) = delete;
  ~Arenas() {
    apse_free(block_);
    munmap(guards_, 2 * impl::MiB);
  }

  [[nodiscard]] impl::Address start_at(int sublocale) const {
    return sublocale == APSE_HOST ? impl::address_of(guards_) + impl::MiB : block_.addr;
  }

  /// Whether nothing outside `ranges` has changed since the last call.
  bool have_changed_only(std::span<const impl::Range> ranges) {
    bool holds = true;
    for (const int sublocale : {APSE_HOST + 0, 0}) {
      const impl::Range whole = impl::Range::of(start_at(sublocale), kBytes);
      std::string now(kBytes, '\0');
      check(apse_get(now.data(), {{0, sublocale}, whole.begin}, kBytes));
      std::string& known = known_[sublocale == APSE_HOST ? 0 : 1];
      for (const impl::Range range : ranges) {
        const impl::Range part{std::max(range.begin, whole.begin), std::min(range.end, whole.end)};
        if (part.begin >= part.end) continue;
        now.copy(&known[part.begin - whole.begin], part.bytes(), part.begin - whole.begin);
      }
      holds = holds && now == known;
      known = now;
    }
    return holds;
  }

 private:
  void* const guards_;
  apse_ptr block_{};
  std::array<std::string, 2> known_{std::string(kBytes, '\0'), std::string(kBytes, '\0')};
};

}  // namespace apse::fuzz
