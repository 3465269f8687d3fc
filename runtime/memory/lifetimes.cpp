#include "runtime/memory/lifetimes.hpp"

#include <bit>
#include <cstring>
#include <mutex>
#include <random>
#include <utility>

namespace apse::impl {
namespace {

std::uint32_t slot_in(std::uint64_t id) { return static_cast<std::uint32_t>(id); }
std::uint32_t generation_in(std::uint64_t id) { return static_cast<std::uint32_t>(id >> 32); }
std::size_t chunk_of_slot(std::uint32_t number) {
  return static_cast<std::size_t>(std::bit_width(number)) - 1;
}

/// Every seal has it, and few other words do.
constexpr std::uint64_t kSealBit = std::uint64_t{1} << 63;
constexpr apse_lifetime kEnded = APSE_ENDED_LIFETIME;
static_assert((kEnded.seal & kSealBit) != 0);

constexpr std::uint32_t kRemembered = 64;
std::uint64_t bit_of(std::uint32_t generation) {
  return std::uint64_t{1} << generation % kRemembered;
}

std::uint64_t random_salt() {
  std::random_device source;
  return std::uniform_int_distribution<std::uint64_t>{}(source);
}

}  // namespace

Lifetimes::Lifetimes() : salt_{random_salt()} {}

Lifetimes& Lifetimes::of_process() {
  static Lifetimes& all = *new Lifetimes;
  return all;
}

Lifetimes::Slot& Lifetimes::slot(std::uint32_t number) const {
  return chunks_[chunk_of_slot(number)][number - std::bit_floor(number)];
}

std::uint64_t Lifetimes::begin() {
  const std::lock_guard lock{lock_};
  std::uint32_t number = first_unused_;
  if (number != 0) {
    first_unused_ = slot(number).next_unused;
  } else {
    number = last_.load(std::memory_order_relaxed) + 1;
    if (std::has_single_bit(number)) chunks_[chunk_of_slot(number)] = std::vector<Slot>(number);
    slot(number).id = number;
    last_.store(number, std::memory_order_release);
  }
  return slot(number).id;
}

void Lifetimes::end(std::uint64_t id, bool is_freed) {
  const std::uint32_t number = slot_in(id);
  const std::lock_guard lock{lock_};
  if (number == 0 || number > last_.load(std::memory_order_relaxed)) return;
  Slot& ended = slot(number);
  if (ended.id != id) return;
  const std::uint32_t next = generation_in(id) + 1;
  const std::uint64_t bit = bit_of(generation_in(id));
  const std::uint64_t before = ended.handed_over.load(std::memory_order_relaxed);
  if (next == 0 || (before & bit) != 0) ended.first_known = next == 0 ? 0 : next - kRemembered;
  ended.handed_over.store(is_freed ? before & ~bit : before | bit, std::memory_order_release);
  __atomic_store_n(&ended.id, std::uint64_t{next} << 32 | number, __ATOMIC_RELEASE);
  ended.next_unused = std::exchange(first_unused_, number);
}

// The salt keeps out other processes' lifetimes, and the product what is left of one in padding.
apse_lifetime Lifetimes::sealed(std::uint64_t id) const {
  return {id, (id ^ salt_) * 0x9e3779b97f4a7c15 | kSealBit};
}

const std::uint64_t* Lifetimes::word_of(apse_lifetime lifetime) const {
  const std::uint32_t number = slot_in(lifetime.id);
  const bool is_own = lifetime.seal == sealed(lifetime.id).seal && number != 0 &&
                      number <= last_.load(std::memory_order_acquire);
  return is_own ? &slot(number).id : nullptr;
}

bool Lifetimes::has_ended(apse_lifetime found) const {
  if (found.seal == kEnded.seal && found.id == kEnded.id) return true;
  const std::uint64_t* const current = word_of(found);
  if (current == nullptr) return false;
  const std::uint64_t now = __atomic_load_n(current, __ATOMIC_ACQUIRE);
  if (now <= found.id) return false;
  const Slot& owner = slot(slot_in(found.id));
  const std::uint32_t generation = generation_in(found.id);
  const bool lives_elsewhere = generation_in(now) - generation <= kRemembered &&
                               (owner.handed_over.load() & bit_of(generation)) != 0;
  return !lives_elsewhere && generation >= owner.first_known.load();
}

std::uint64_t Lifetimes::first_ended(std::span<const std::byte> object) const {
  const auto word = [&](std::size_t k) {
    std::uint64_t value = 0;
    std::memcpy(&value, &object[k * sizeof value], sizeof value);
    return value;
  };
  for (std::size_t k = 1; k < object.size() / sizeof(std::uint64_t); ++k) {
    if ((word(k) & kSealBit) == 0) [[likely]]
      continue;
    if (has_ended({word(k - 1), word(k)})) return word(k - 1);
  }
  return 0;
}

}  // namespace apse::impl
