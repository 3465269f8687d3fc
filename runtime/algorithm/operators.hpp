// The operators, for the CPU and for GPUs.
//
// An element is handled as the unsigned word of its width. Signs, floating point and direction
// become masks, so that a few operators serve every type and little code has to be compiled.
#pragma once

#include <apse/detail/compiler.hpp>
#include <cstdint>
#include <type_traits>

namespace apse::impl {

/// Maps elements to unsigned keys that ascend in the wanted order, and back.
struct KeyOrder {
  std::uint64_t flip = 0;       ///< The bits to invert in every element.
  std::uint64_t magnitude = 0;  ///< For floating point, those to invert again in a negative one.

  template <class Word>
  APSE_KERNEL Word key_of(Word bits) const {
    return static_cast<Word>(unfold(bits) ^ static_cast<Word>(flip));
  }
  template <class Word>
  APSE_KERNEL Word bits_of(Word key) const {
    return unfold(static_cast<Word>(key ^ static_cast<Word>(flip)));
  }

 private:
  template <class Word>
  APSE_KERNEL Word unfold(Word bits) const {
    if (sizeof(Word) < sizeof(float)) return bits;
    const auto signs = static_cast<std::make_signed_t<Word>>(bits) >> (8 * sizeof(Word) - 1);
    return static_cast<Word>(bits ^ (static_cast<Word>(signs) & static_cast<Word>(magnitude)));
  }
};

/// An apse_op on an apse_type, as plain data.
struct Operator {
  enum class Code : std::uint8_t {
    sum,
    product,
    bit_and,
    bit_or,
    bit_xor,
    real_sum,
    real_product,
    least  ///< The element with the least key: a minimum or a maximum.
  };

  Code code{};
  std::uint32_t element_bytes = 0;
  std::uint64_t identity = 0;  ///< As an element.
  std::uint64_t infinity = 0;  ///< For floating point, the greatest magnitude that is a number.
  KeyOrder order{};
};

// Each operator below is commutative. lift() makes a Value of an element and its position, and
// lower() an element of a Value.

template <class Word, class Number, Operator::Code kCode>
struct Arithmetic {
  using Value = Number;

  APSE_KERNEL Value lift(Word bits, std::uint64_t /*position*/) const {
    return same_bits<Value>(bits);
  }
  APSE_KERNEL Word lower(Value value) const { return same_bits<Word>(value); }
  APSE_KERNEL Value operator()(Value a, Value b) const {
    using Code = Operator::Code;
    // Left alone, narrow words would be promoted to `int`, and could overflow.
    const std::common_type_t<Value, unsigned> wide = a;
    if constexpr (kCode == Code::bit_and) {
      return static_cast<Value>(wide & b);
    } else if constexpr (kCode == Code::bit_or) {
      return static_cast<Value>(wide | b);
    } else if constexpr (kCode == Code::bit_xor) {
      return static_cast<Value>(wide ^ b);
    } else {
      return static_cast<Value>(kCode == Code::sum ? wide + b : wide * b);
    }
  }

 private:
  template <class To, class From>
  APSE_KERNEL static To same_bits(From from) {
    To to;
    __builtin_memcpy(&to, &from, sizeof to);
    return to;
  }
};

template <class Word>
struct Least {
  using Value = Word;
  KeyOrder order;
  std::uint64_t infinity = 0;

  /// Every NaN gets the least key, which is itself that of a NaN.
  APSE_KERNEL Value lift(Word bits, std::uint64_t /*position*/) const {
    const bool is_nan = sizeof(Word) >= sizeof(float) &&
                        (bits & static_cast<Word>(order.magnitude)) > static_cast<Word>(infinity);
    return is_nan ? Word{0} : order.key_of(bits);
  }
  APSE_KERNEL Word lower(Value key) const { return order.bits_of(key); }
  APSE_KERNEL Value operator()(Value a, Value b) const { return b < a ? b : a; }
};

/// As an `int64_t`, this is -1.
inline constexpr std::uint64_t kNowhere = ~std::uint64_t{0};

template <class Word>
struct FirstLeast {
  struct Value {
    Word key;
    std::uint64_t position;
  };
  Least<Word> least;

  APSE_KERNEL Value lift(Word bits, std::uint64_t position) const {
    return {least.lift(bits, position), position};
  }
  APSE_KERNEL Word lower(Value value) const { return least.lower(value.key); }
  APSE_KERNEL Value operator()(Value a, Value b) const {
    return b.key < a.key || (b.key == a.key && b.position < a.position) ? b : a;
  }
};

template <class Word, class Combine>
APSE_KERNEL typename Combine::Value identity_of(const Operator& op, const Combine& combine) {
  return combine.lift(static_cast<Word>(op.identity), kNowhere);
}

/// Calls `body` with the object that applies `op`, whose elements are as wide as a Word.
template <class Word, class Body>
APSE_KERNEL void with_operator(const Operator& op, const Body& body) {
  using Code = Operator::Code;
  using Real = std::conditional_t<sizeof(Word) == sizeof(float), float,
                                  std::conditional_t<sizeof(Word) == sizeof(double), double, Word>>;
  switch (op.code) {
    case Code::sum: return body(Arithmetic<Word, Word, Code::sum>{});
    case Code::product: return body(Arithmetic<Word, Word, Code::product>{});
    case Code::bit_and: return body(Arithmetic<Word, Word, Code::bit_and>{});
    case Code::bit_or: return body(Arithmetic<Word, Word, Code::bit_or>{});
    case Code::bit_xor: return body(Arithmetic<Word, Word, Code::bit_xor>{});
    case Code::least: return body(Least<Word>{op.order, op.infinity});
    case Code::real_sum:
      if constexpr (!std::is_same_v<Real, Word>) body(Arithmetic<Word, Real, Code::sum>{});
      return;
    case Code::real_product:
      if constexpr (!std::is_same_v<Real, Word>) body(Arithmetic<Word, Real, Code::product>{});
  }
}

}  // namespace apse::impl
