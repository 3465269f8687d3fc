// Atomic operations as plain data, for messages and kernels.
#pragma once

#include <cstdint>

#include "base/units.hpp"

namespace apse::impl {

/// What is done to a word. Values are held in 64 bits, of which a narrow word uses the low half.
struct Atomic {
  enum class Code : std::uint32_t {
    add,
    bit_and,
    bit_or,
    bit_xor,
    min,
    max,
    exchange,
    compare_swap,
    load
  };

  Code code{};
  std::uint16_t word_bytes = 0;
  std::uint16_t is_signed = 0;
  std::uint64_t expected = 0;  ///< For Code::compare_swap.

  /// Unsigned, and in the order of the word's own type.
  [[nodiscard]] constexpr std::uint64_t key_of(std::uint64_t value) const {
    return value ^ (std::uint64_t{is_signed} << (8 * word_bytes - 1));
  }
};

struct Update {
  Address word = 0;
  std::uint64_t value = 0;
};

/// One launch. Its addresses, apart from the words', are of page-locked memory.
struct AtomicStep {
  Atomic atomic;
  std::uint64_t count = 1;
  Update first;
  Address all = 0;  ///< The updates, if there are several.
  Address old = 0;  ///< If not 0, 64 bits that get what the only word held.
};

/// By the CPU, and sequentially consistent. Returns what the word held.
std::uint64_t apply_on_host(const Atomic& atomic, Update update);

}  // namespace apse::impl
