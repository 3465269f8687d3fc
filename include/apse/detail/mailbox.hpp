// How a short reduction's blocks hand their results to the host.
//
// Every word carries the launch's ticket beside 32 bits of a result, so it needs neither a fence
// nor the driver to be known complete.
#pragma once

#include <apse/loop.h>

#include <apse/detail/compiler.hpp>
#include <apse/event.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace apse::detail {

// NOLINTNEXTLINE(readability-non-const-parameter): the built-in writes it
APSE_KERNEL inline void store_whole(std::uint64_t* word, std::uint64_t value) {
#ifdef APSE_DETAIL_ON_DEVICE
  *static_cast<volatile std::uint64_t*>(word) = value;
#else
  __atomic_store_n(word, value, __ATOMIC_RELEASE);
#endif
}

/// Where it can, in one packet across the link.
APSE_KERNEL inline void store_pair(std::uint64_t* words, std::uint64_t first,
                                   std::uint64_t second) {
#if defined(APSE_DETAIL_ON_DEVICE) && defined(APSE_DETAIL_CUDA)
  asm volatile("st.volatile.v2.u64 [%0], {%1, %2};"
               :
               : "l"(words), "l"(first), "l"(second)
               : "memory");
#else
  store_whole(words, first);
  store_whole(words + 1, second);
#endif
}

template <class Result>
struct mail {
  static constexpr std::size_t word_count = (sizeof(Result) + 3) / 4;
  /// Beyond this, the separate writes across the link cost more than a wait.
  static constexpr std::size_t most_words = 4;

  static constexpr bool fits(std::size_t blocks) {
    return word_count <= most_words && blocks * word_count <= APSE_MAILBOX_WORDS;
  }

  static APSE_KERNEL void post(const apse_mailbox& box, std::uint32_t block, const Result& result) {
    if constexpr (word_count <= most_words) {
      std::uint32_t parts[word_count]{};  // NOLINT(*-c-arrays)
      __builtin_memcpy(parts, &result, sizeof(Result));
      std::uint64_t* word = box.words + block * word_count;
      const std::uint64_t mark = std::uint64_t{box.ticket} << 32U;
      if constexpr (word_count % 2 == 0) {
        for (std::size_t k = 0; k < word_count; k += 2) {
          store_pair(word + k, mark | parts[k], mark | parts[k + 1]);
        }
      } else {
        for (const std::uint32_t part : parts) store_whole(word++, mark | part);
      }
    }
  }

  /// Merges the blocks' results in their order. A loop that is slow, or has failed, is waited for.
  static Result collect(const apse_mailbox& box, std::size_t blocks) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds{50};
    // A line that the CPU reads costs the GPU more to write, so it first watches the last alone.
    await(box.words + blocks * word_count - 1, box.ticket, deadline);
    Result total{};
    for (const std::uint64_t* word = box.words; word < box.words + blocks * word_count;) {
      std::uint32_t parts[word_count];  // NOLINT(*-c-arrays)
      for (std::uint32_t& part : parts) part = await(word++, box.ticket, deadline);
      Result result;
      __builtin_memcpy(static_cast<void*>(&result), parts, sizeof(Result));
      total.merge(result);
    }
    check(apse_accept_mail());
    return total;
  }

 private:
  static std::uint32_t await(const std::uint64_t* word, std::uint32_t ticket,
                             std::chrono::steady_clock::time_point deadline) {
    for (bool has_waited = false;;) {
      const std::uint64_t seen = __atomic_load_n(word, __ATOMIC_ACQUIRE);
      if (seen >> 32U == ticket) return static_cast<std::uint32_t>(seen);
      if (has_waited) throw error{APSE_ERR_HALT, "forall: a block ended without its result"};
      if (std::chrono::steady_clock::now() < deadline) continue;
      event::record().wait();
      has_waited = true;
    }
  }
};

}  // namespace apse::detail
