// Carries out kernels' requests at the place of their words. See <apse/request.h>.
//
// The runtime does that with a kernel of its own. But while any thread is in cudaFree(), which
// waits for running kernels, the driver launches none. So kernels that are waiting for replies
// serve too.
#pragma once

#include <apse/request.h>

#include <apse/detail/compiler.hpp>
#include <apse/kernel_atomic.hpp>

#include <cstdint>
#include <type_traits>

namespace apse::detail {

template <class Number, class Word>
APSE_KERNEL Word apply_arithmetic(Word* word, Word bits, const apse_request& request) {
  auto* const number = reinterpret_cast<Number*>(word);
  const auto value = same_bits<Number>(bits);
  Number held{};
  if (request.operation == APSE_REQUEST_MIN) {
    held = kernel::atomic_min<Number, kernel::scope::system>(number, value);
  } else if (request.operation == APSE_REQUEST_MAX) {
    held = kernel::atomic_max<Number, kernel::scope::system>(number, value);
  } else if (std::is_integral_v<Number> || request.wants_reply == 0) {
    held = kernel::atomic_add<Number, kernel::scope::system>(number, value);
  } else {
    // The caller may work out the sum for other replicas, and a GPU's atomic rounds otherwise.
    held = kernel::atomic_change<Number, kernel::scope::system>(
        number, [=](Number old) { return old + value; });
  }
  return same_bits<Word>(held);
}

template <class Word>
APSE_KERNEL Word apply_atomic(Word* word, const apse_request& request) {
  const auto value = static_cast<Word>(request.value);
  switch (request.operation) {
    case APSE_REQUEST_AND: return kernel::atomic_and<Word, kernel::scope::system>(word, value);
    case APSE_REQUEST_OR: return kernel::atomic_or<Word, kernel::scope::system>(word, value);
    case APSE_REQUEST_XOR: return kernel::atomic_xor<Word, kernel::scope::system>(word, value);
    case APSE_REQUEST_COMPARE_SWAP:
      return kernel::atomic_compare_exchange<Word, kernel::scope::system>(
          word, static_cast<Word>(request.expected), value);
    default: break;
  }
  if (request.kind == APSE_WORD_UNSIGNED) return apply_arithmetic<Word>(word, value, request);
  if (request.kind == APSE_WORD_SIGNED)
    return apply_arithmetic<std::make_signed_t<Word>>(word, value, request);
  return apply_arithmetic<std::conditional_t<sizeof(Word) == sizeof(float), float, double>>(
      word, value, request);
}

/// See apse_request_tag(). The route and the lap are left out.
struct request_tag {
  static constexpr std::uint32_t mask = (1U << APSE_TAG_ROUTE) - (1U << APSE_TAG_WANTS_REPLY);

  std::uint32_t bits;

  [[nodiscard]] APSE_KERNEL bool wants_reply() const { return field(APSE_TAG_WANTS_REPLY, 1) != 0; }
  [[nodiscard]] APSE_KERNEL std::uint8_t bytes() const {
    return static_cast<std::uint8_t>(1U << field(APSE_TAG_LOG_BYTES, 2));
  }
  [[nodiscard]] APSE_KERNEL std::uint8_t kind() const { return field(APSE_TAG_KIND, 2); }
  [[nodiscard]] APSE_KERNEL std::uint8_t operation() const { return field(APSE_TAG_OPERATION, 4); }

 private:
  [[nodiscard]] APSE_KERNEL std::uint8_t field(int lowest, int width) const {
    return static_cast<std::uint8_t>(bits >> lowest & ((1U << width) - 1));
  }
};

/// Requests for one part. They may be served in any order, and side by side.
struct request_batch {
  /// Requests for one word form a chain, which one thread follows.
  struct link {
    std::uint32_t next;  ///< 0 at the end.
    std::uint32_t has_previous;
  };
  /// One field of all requests.
  struct field {
    const std::uint32_t* each{};  ///< Null if they are all alike.
    std::uint32_t common{};

    APSE_KERNEL std::uint32_t operator[](std::uint64_t i) const {
      return each != nullptr ? each[i] : common;
    }
  };
  /// In halves, since the high ones are mostly alike.
  struct wide_field {
    field low;
    field high;

    APSE_KERNEL std::uint64_t operator[](std::uint64_t i) const {
      return std::uint64_t{high[i]} << 32U | low[i];
    }
  };

  std::uint64_t count{};
  std::uint64_t origin{};
  field tags;
  wide_field offsets;  ///< Of each word from the origin, in bytes.
  wide_field values;
  wide_field expected;
  std::uint64_t* replies{};
  const link* links{};  ///< Null if no two need an order.

  APSE_KERNEL void serve(std::uint64_t i) const {
    if (links != nullptr && links[i].has_previous != 0) return;
    do {
      const request_tag tag{tags[i]};
      const std::uint64_t held = tag.bytes() == 8   ? apply<std::uint64_t>(i, tag)
                                 : tag.bytes() == 4 ? apply<std::uint32_t>(i, tag)
                                 : tag.bytes() == 2 ? apply<std::uint16_t>(i, tag)
                                                    : apply<std::uint8_t>(i, tag);
      if (tag.wants_reply()) replies[i] = held;
      i = links != nullptr ? links[i].next : 0;
    } while (i != 0);
  }

 private:
  template <class Word>
  [[nodiscard]] APSE_KERNEL Word apply(std::uint64_t i, request_tag tag) const {
    auto* const word = reinterpret_cast<Word*>(origin + offsets[i]);  // NOLINT(*-no-int-to-ptr)
    if (tag.operation() == APSE_REQUEST_LOAD) return *word;
    if constexpr (sizeof(Word) >= 4) {
      if (tag.operation() != APSE_REQUEST_STORE) {
        return apply_atomic(word, {0, values[i], expected[i], 0, tag.operation(), sizeof(Word),
                                   tag.kind(), static_cast<std::uint8_t>(tag.wants_reply())});
      }
    }
    return *word = static_cast<Word>(values[i]);
  }
};

/// Where a card's waiting kernels find a batch whose own kernel is overdue. It is page-locked. A
/// batch has a number and is cut into chunks, each of which goes to whoever claims it first.
struct request_inbox {
  static constexpr std::uint32_t chunk_size = 256;
  static constexpr std::uint32_t most_chunks = 128;

  /// In the card's memory: twice the number of the last batch, plus 1 if a waiting kernel has it.
  struct alignas(128) claim {
    std::uint64_t holder;
    std::uint32_t served;  ///< By the batch's own kernel, until it has served them all.

    /// Returns the holder that it found.
    APSE_KERNEL std::uint64_t try_for(std::uint64_t wanted) {
      std::uint64_t found = kernel::atomic_load(&holder);
      while (found / 2 < wanted / 2) {
        const std::uint64_t before = kernel::atomic_compare_exchange(&holder, found, wanted);
        if (before == found) break;
        found = before;
      }
      return found;
    }
    /// Counts a request as served. Returns whether it was the last of so many.
    APSE_KERNEL bool completes(std::uint32_t count) {
#ifdef __CUDA_ARCH__
      __threadfence();
      return atomicInc(&served, count - 1) == count - 1;
#else
      if (__atomic_add_fetch(&served, 1, __ATOMIC_ACQ_REL) != count) return false;
      __atomic_store_n(&served, 0, __ATOMIC_RELAXED);
      return true;
#endif
    }
  };

  std::uint64_t offer{};  ///< 0, or the batch's number times `chunk_size` plus its count of chunks.
  claim* claims{};
  request_batch batch;
  /// For each chunk, the low bits of the number of the last batch in which it has been served.
  std::uint32_t served[most_chunks]{};  // NOLINT(*-c-arrays): std::array is not for device code
};

/// For apse_request_send_or_serve(). As a call of its own it would cost kernels 16 registers.
APSE_KERNEL inline void serve_overdue_requests(void* address) {
  constexpr std::uint32_t size = request_inbox::chunk_size;
  request_inbox& inbox = *static_cast<request_inbox*>(address);
  const std::uint64_t offer = apse_request_peek(&inbox.offer);
  const std::uint64_t own = offer / size * 2 + 1;
  for (std::uint64_t chunk = 0; chunk < offer % size; ++chunk) {
    if (inbox.claims[chunk].try_for(own) / 2 >= own / 2) continue;
    apse_request_acquire(1);
    const request_batch& batch = inbox.batch;
    for (std::uint64_t i = chunk * size; i < batch.count && i / size == chunk; ++i) batch.serve(i);
    apse_request_publish(&inbox.served[chunk], static_cast<std::uint32_t>(own / 2), 1);
  }
}

}  // namespace apse::detail
