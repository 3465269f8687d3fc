#include <atomic>

#include "runtime/atomic/operation.hpp"

namespace apse::impl {
namespace {

template <class Word>
Word apply_to_host_word(const Atomic& atomic, Update update) {
  const std::atomic_ref<Word> word{*reinterpret_cast<Word*>(update.word)};
  const auto value = static_cast<Word>(update.value);
  auto old = static_cast<Word>(atomic.expected);
  switch (atomic.code) {
    case Atomic::Code::add: return word.fetch_add(value);
    case Atomic::Code::bit_and: return word.fetch_and(value);
    case Atomic::Code::bit_or: return word.fetch_or(value);
    case Atomic::Code::bit_xor: return word.fetch_xor(value);
    case Atomic::Code::exchange: return word.exchange(value);
    case Atomic::Code::compare_swap: word.compare_exchange_strong(old, value); return old;
    case Atomic::Code::load: return word.load();
    case Atomic::Code::min:
    case Atomic::Code::max: break;
  }
  const auto winner = [&](Word held) {
    const bool is_less = atomic.key_of(value) < atomic.key_of(held);
    return is_less == (atomic.code == Atomic::Code::min) ? value : held;
  };
  old = word.load();
  while (!word.compare_exchange_weak(old, winner(old))) {
  }
  return old;
}

}  // namespace

std::uint64_t apply_on_host(const Atomic& atomic, Update update) {
  return atomic.word_bytes == 4 ? apply_to_host_word<std::uint32_t>(atomic, update)
                                : apply_to_host_word<std::uint64_t>(atomic, update);
}

}  // namespace apse::impl
