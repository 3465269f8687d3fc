// The steps of the algorithms. Each is the one argument of a kernel, or of a loop on the CPU.
#pragma once

#include <cstdint>

#include "base/units.hpp"
#include "runtime/algorithm/operators.hpp"

namespace apse::impl {

template <class T>
APSE_KERNEL T* array_at(Address address) {
  return reinterpret_cast<T*>(address);
}

/// The result of reducing a part of an array.
struct Partial {
  std::uint64_t element;  ///< In its first bytes.
  std::uint64_t position;
};

/// Block b writes its result b Partials after `value` and `position`. The CPU is one block.
struct ReduceStep {
  static constexpr std::uint32_t kThreads = 512;
  static constexpr std::uint32_t kBlocksPerUnit = 2;

  Operator op;
  Address src = 0;
  std::uint64_t count = 0;
  bool src_is_partials = false;
  Address value = 0;
  Address position = 0;  ///< 0 unless it is wanted.

  template <class Word, class Body>
  APSE_KERNEL void with_operator(const Body& body) const {
    if (position != 0) return body(FirstLeast<Word>{{op.order, op.infinity}});
    impl::with_operator<Word>(op, body);
  }

  template <class Word, class Combine>
  APSE_KERNEL typename Combine::Value partial(const Combine& combine, std::uint64_t i) const {
    const Address at = src + i * sizeof(Partial);
    return combine.lift(*array_at<Word>(at), position != 0 ? array_at<Partial>(at)->position : 0);
  }

  template <class Word, class Combine>
  APSE_KERNEL void write(const Combine& combine, typename Combine::Value result,
                         std::uint64_t block) const {
    const std::uint64_t offset = block * sizeof(Partial);
    *array_at<Word>(value + offset) = combine.lower(result);
    if constexpr (std::is_same_v<Combine, FirstLeast<Word>>) {
      *array_at<std::uint64_t>(position + offset) = result.position;
    }
  }
};

/// On a GPU each block takes one tile.
struct ScanStep {
  static constexpr std::uint32_t kThreads = 256;
  /// An odd number of words, so that neighbouring threads' runs start in different banks of shared
  /// memory.
  APSE_KERNEL static constexpr std::uint32_t items_per_thread(std::size_t element_bytes) {
    return element_bytes == 8 ? 21 : 35 * 4 / static_cast<std::uint32_t>(element_bytes);
  }

  /// What the tiles tell each other: a count of those begun, then one Notice each.
  struct alignas(16) Notice {
    std::uint64_t low;
    std::uint64_t high;
  };

  Operator op;
  Address dst = 0;
  Address src = 0;
  std::uint64_t count = 0;
  bool is_exclusive = false;
  std::uint64_t start = 0;  ///< The element that stands before the first.
  Address notices = 0;      ///< Zeroed. Only for a GPU, and more than one tile.
};

/// A stable sort by one byte of the keys. On a GPU each block takes one tile.
struct SortStep {
  static constexpr std::uint32_t kDigits = 256;
  static constexpr std::uint32_t kThreads = 384;
  static constexpr std::uint32_t kCountingThreads = 512;
  /// One block of these sorts by all bytes at once, as many keys as its shared memory holds.
  static constexpr std::uint32_t kShortThreads = 256;
  APSE_KERNEL static constexpr std::uint32_t most_short_keys(std::size_t key_bytes) {
    return (key_bytes == 8 ? 19 : 35) * kShortThreads;
  }
  APSE_KERNEL static constexpr std::uint32_t items_per_thread(std::size_t key_bytes,
                                                              std::size_t value_bytes) {
    return key_bytes == 8 || value_bytes == 8 ? 15 : value_bytes == 4 ? 23 : 29;
  }

  /// What a GPU's blocks share through all steps of a sort. After it come kDigits words a tile.
  struct Tally {
    // NOLINTBEGIN(*-avoid-c-arrays): device code cannot index a std::array.
    unsigned long long keys_with_digit[8][kDigits];
    std::uint32_t tiles_begun[64];
    // NOLINTEND(*-avoid-c-arrays)
  };

  struct Arrays {
    Address keys;
    Address values;
  };

  KeyOrder order;
  std::uint32_t key_bytes = 0;
  std::uint32_t value_bytes = 0;  ///< 0, 4 or 8.
  Arrays dst{};
  Arrays src{};
  std::uint64_t count = 0;
  std::uint32_t byte = 0;  ///< From the least significant.
  Address tally = 0;       ///< Zeroed before the first step. Only for a GPU.

  template <class Word>
  APSE_KERNEL std::uint32_t digit_of(Word key) const {
    return static_cast<std::uint32_t>(key >> (8 * byte)) % kDigits;
  }
};

}  // namespace apse::impl
