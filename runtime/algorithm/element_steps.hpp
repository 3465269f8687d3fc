// Steps that treat each element alone. A GPU and the CPU run the same `step(i)` for each `i` below
// `step.count`, in any order.
#pragma once

#include <apse/global_view.h>

#include <apse/kernel_atomic.hpp>

#include <cstdint>
#include <type_traits>

#include "runtime/algorithm/steps.hpp"

namespace apse::impl {

inline constexpr std::uint32_t kElementStepThreads = 256;

/// Calls `body` with an unsigned word of `bytes` bytes.
template <class Body>
APSE_KERNEL auto with_word(std::uint64_t bytes, const Body& body) {
  switch (bytes) {
    case 1: return body(std::uint8_t{});
    case 2: return body(std::uint16_t{});
    case 4: return body(std::uint32_t{});
    default: return body(std::uint64_t{});
  }
}

/// Evenly spaced elements, or none if `first` is 0.
struct Column {
  Address first = 0;
  std::uint64_t pitch = 0;  ///< In bytes.
  std::uint64_t bytes = 0;
  bool is_signed = false;

  [[nodiscard]] APSE_KERNEL Address at(std::uint64_t i) const { return first + i * pitch; }

  // These are for integers.
  [[nodiscard]] APSE_KERNEL std::uint64_t bits(std::uint64_t i) const {
    return with_word(bytes,
                     [&](auto word) -> std::uint64_t { return *array_at<decltype(word)>(at(i)); });
  }
  [[nodiscard]] APSE_KERNEL std::int64_t number(std::uint64_t i) const {
    const std::uint64_t unused = is_signed ? 64 - 8 * bytes : 0;
    return static_cast<std::int64_t>(bits(i) << unused) >> unused;
  }
  APSE_KERNEL void set(std::uint64_t i, std::uint64_t value) const {
    with_word(bytes, [&](auto word) {
      *array_at<decltype(word)>(at(i)) = static_cast<decltype(word)>(value);
    });
  }
};

/// How many of the first `count` positions pass a test, given that those come first.
template <class Test>
APSE_KERNEL std::uint64_t count_leading(std::uint64_t count, const Test& passes) {
  std::uint64_t low = 0;
  while (low < count) {
    const std::uint64_t middle = low + (count - low) / 2;
    if (passes(middle)) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}

/// Looks for an index that a range lacks.
struct CheckStep {
  struct Finding {
    std::uint64_t is_found;
    std::int64_t index;
  };

  std::uint64_t count{};
  Column index;
  apse_range allowed{};
  Address finding{};  ///< Zeroed.

  APSE_KERNEL void operator()(std::uint64_t i) const {
    const std::int64_t wanted = index.number(i);
    const auto distance =
        static_cast<std::uint64_t>(wanted) - static_cast<std::uint64_t>(allowed.first);
    const auto stride = static_cast<std::uint64_t>(allowed.stride);
    const auto size = static_cast<std::uint64_t>(allowed.count);
    if (stride == 1 ? distance < size : distance % stride == 0 && distance / stride < size) return;
    Finding& found = *array_at<Finding>(finding);
    if (kernel::atomic_exchange(&found.is_found, 1) == 0) found.index = wanted;
  }
};

struct SequenceStep {
  std::uint64_t count{};
  Column to;

  APSE_KERNEL void operator()(std::uint64_t i) const { to.set(i, i); }
};

/// Gives each index its cell. With `shifts` it gives its coordinate instead, plus that cell's
/// shift.
struct LocateStep {
  std::uint64_t count{};
  Column index;
  apse_axis axis{};
  Column shifts;
  Column to;

  APSE_KERNEL void operator()(std::uint64_t i) const {
    const auto distance = static_cast<std::uint64_t>(index.number(i) - axis.first);
    std::uint64_t coordinate = 0;
    const auto cell = static_cast<std::uint64_t>(
        apse_axis_find(&axis, apse_divide(distance, axis.by_stride), &coordinate));
    to.set(i, shifts.first != 0 ? shifts.bits(cell) + coordinate : cell);
  }
};

/// The keys of one part, as unsigned numbers that ascend in the wanted order.
struct OrderedKeys {
  Column keys;
  KeyOrder order;
  std::uint64_t first_position{};  ///< In the whole array.

  [[nodiscard]] APSE_KERNEL std::uint64_t at(std::uint64_t i) const {
    return with_word(keys.bytes, [&](auto word) -> std::uint64_t {
      return order.key_of(*array_at<decltype(word)>(keys.at(i)));
    });
  }
};

/// Takes one key from each run of `spacing` positions.
struct SampleStep {
  std::uint64_t count{};
  OrderedKeys keys;
  std::uint64_t first_sample{};
  std::uint64_t spacing{};
  Column to;

  /// Irregular, so that keys with a period do not fool it.
  APSE_KERNEL static std::uint64_t position_of(std::uint64_t sample, std::uint64_t spacing) {
    return sample * spacing + (sample * sample * 0x9e37'79b9'7f4a'7c15 >> 16) % spacing;
  }
  APSE_KERNEL void operator()(std::uint64_t i) const {
    to.set(i, keys.at(position_of(first_sample + i, spacing) - keys.first_position));
  }
};

/// Gives each key the number of splitters that are not above it.
struct SplitStep {
  /// With its position no two keys are equal, so equal ones are shared out like any others.
  struct Splitter {
    std::uint64_t key;
    std::uint64_t position;
  };

  std::uint64_t count{};
  OrderedKeys keys;
  Column splitters;
  std::uint64_t splitter_count{};
  Column to;

  APSE_KERNEL void operator()(std::uint64_t i) const {
    const std::uint64_t key = keys.at(i);
    to.set(i, count_leading(splitter_count, [&](std::uint64_t k) {
             const Splitter each = *array_at<Splitter>(splitters.at(k));
             return each.key < key || (each.key == key && each.position <= keys.first_position + i);
           }));
  }
};

/// For each edge, counts the sorted keys below it. Without `edges` those are 0, 1, and so on. With
/// `ranks`, equal keys count once.
struct BoundsStep {
  std::uint64_t count{};
  Column edges;
  Column keys;
  std::uint64_t key_count{};
  Column ranks;
  Column to;

  APSE_KERNEL void operator()(std::uint64_t i) const {
    const std::uint64_t edge = edges.first != 0 ? edges.bits(i) : i;
    const std::uint64_t below =
        count_leading(key_count, [&](std::uint64_t k) { return keys.bits(k) < edge; });
    to.set(i, ranks.first != 0 && below > 0 ? ranks.bits(below - 1) + 1 : below);
  }
};

/// Marks each sorted key that differs from the one before. A scan of the marks gives the ranks.
struct MarkStep {
  std::uint64_t count{};
  Column keys;
  Column to;

  APSE_KERNEL void operator()(std::uint64_t i) const {
    to.set(i, i > 0 && keys.bits(i) != keys.bits(i - 1) ? 1 : 0);
  }
};

/// Lists one name for each rank, and tells each of the unsorted positions where its name is.
struct CompactStep {
  std::uint64_t count{};
  Column ranks;
  Column positions;  ///< From before the sort.
  Column names;
  bool are_names_sorted{};
  Column distinct;
  std::uint64_t first_slot{};
  Column slots;

  APSE_KERNEL void operator()(std::uint64_t i) const {
    const std::uint64_t rank = ranks.bits(i);
    const std::uint64_t position = positions.bits(i);
    slots.set(position, first_slot + rank);
    if (i == 0 || ranks.bits(i - 1) != rank)
      distinct.set(rank, names.bits(are_names_sorted ? i : position));
  }
};

/// Gives each of some ascending numbers its distance from the one before, and the first 0.
struct GapStep {
  std::uint64_t count{};
  Column numbers;
  Column to;

  APSE_KERNEL void operator()(std::uint64_t i) const {
    to.set(i, i > 0 ? numbers.bits(i) - numbers.bits(i - 1) : 0);
  }
};

/// Copies unsigned numbers to a wider type.
struct WidenStep {
  std::uint64_t count{};
  Column from;
  Column to;

  APSE_KERNEL void operator()(std::uint64_t i) const { to.set(i, from.bits(i)); }
};

/// The element of a table of one dimension, or 0. The indices have been checked, but a copy that
/// was to bring them here may have failed since.
APSE_KERNEL inline Address element_of(const apse_global_view& table, std::int64_t index) {
  return reinterpret_cast<Address>(apse_global_element(&table, 1, &index));
}

/// `to[i] = table[index[i]]`, for elements of any size.
struct GatherStep {
  std::uint64_t count{};
  Column index;
  apse_global_view table{};
  Column to;

  APSE_KERNEL void operator()(std::uint64_t i) const {
    const Address dst = to.at(i);
    const Address src = element_of(table, index.number(i));
    if (src == 0) return;
    const std::uint64_t all = dst | src | to.bytes | 8;
    with_word(all & (~all + 1), [&](auto word) {
      for (std::uint64_t done = 0; done < to.bytes; done += sizeof word)
        *array_at<decltype(word)>(dst + done) = *array_at<decltype(word)>(src + done);
    });
  }
};

/// Combines `table[index[i]]` with `values[i]`, atomically.
struct ScatterStep {
  std::uint64_t count{};
  Column index;
  apse_global_view table{};
  Column values;
  std::uint64_t constant{};  ///< For all, if there are no `values`.
  Operator op;

  APSE_KERNEL void operator()(std::uint64_t i) const {
    const Address element = element_of(table, index.number(i));
    if (element == 0) return;
    with_word(op.element_bytes, [&](auto word) {
      using Word = decltype(word);
      update(array_at<Word>(element),
             values.first != 0 ? *array_at<Word>(values.at(i)) : static_cast<Word>(constant));
    });
  }

 private:
  static constexpr kernel::scope kScope = kernel::scope::system;

  template <class Word>
  APSE_KERNEL void update(Word* element, Word value) const {
    if constexpr (sizeof(Word) >= 4) {
      if (has_updated_natively(element, value)) return;
    }
    with_operator<Word>(op, [&](auto combine) {
      change(element, [&](Word held) {
        return combine.lower(combine(combine.lift(held, 0), combine.lift(value, 0)));
      });
    });
  }

  template <class Word>
  APSE_KERNEL bool has_updated_natively(Word* element, Word value) const {
    using Code = Operator::Code;
    using Real = std::conditional_t<sizeof(Word) == sizeof(float), float, double>;
    switch (op.code) {
      case Code::sum: kernel::atomic_add<Word, kScope>(element, value); return true;
      case Code::bit_and: kernel::atomic_and<Word, kScope>(element, value); return true;
      case Code::bit_or: kernel::atomic_or<Word, kScope>(element, value); return true;
      case Code::bit_xor: kernel::atomic_xor<Word, kScope>(element, value); return true;
      case Code::real_sum:
        kernel::atomic_add<Real, kScope>(reinterpret_cast<Real*>(element),
                                         detail::same_bits<Real>(value));
        return true;
      default: return false;
    }
  }

  template <class Word, class Next>
  APSE_KERNEL static void change(Word* element, const Next& next) {
    if constexpr (sizeof(Word) >= 4) {
      kernel::atomic_change<Word, kScope>(element, next);
    } else {
#ifdef APSE_DETAIL_ON_DEVICE
      // A GPU has no atomics on less than 4 bytes.
      const auto address = reinterpret_cast<Address>(element);
      const std::uint32_t shift = address % 4 * 8;
      kernel::atomic_change<std::uint32_t, kScope>(
          array_at<std::uint32_t>(address - address % 4), [&](std::uint32_t around) {
            const auto held = static_cast<Word>(around >> shift);
            return around ^ static_cast<std::uint32_t>(held ^ next(held)) << shift;
          });
#else
      Word held = __atomic_load_n(element, __ATOMIC_RELAXED);
      while (!__atomic_compare_exchange_n(element, &held, next(held), true, __ATOMIC_RELAXED,
                                          __ATOMIC_RELAXED)) {
      }
#endif
    }
  }
};

}  // namespace apse::impl
