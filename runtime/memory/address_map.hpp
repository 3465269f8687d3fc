// From any address to what owns it, without a lock.
#pragma once

#include <apse/memory.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <type_traits>

#include "base/spin.hpp"
#include "base/units.hpp"

namespace apse::impl {

/// The shortest range around all that have been added. Thread-safe.
class AddressHull {
 public:
  void add(Range range) {
    raise_to(inverted_begin_, ~range.begin);
    raise_to(end_, range.end);
  }
  [[nodiscard]] Range get() const {
    const Address end = end_.load(std::memory_order_relaxed);
    return {std::min(~inverted_begin_.load(std::memory_order_relaxed), end), end};
  }

 private:
  std::atomic<Address> inverted_begin_{0};
  std::atomic<Address> end_{0};
};

/// A radix tree, like a page table with huge pages: a range is entered at the coarsest levels that
/// it covers whole, so a gigabyte costs a few hundred stores and a lookup at most six steps.
///
/// Ranges are multiples of APSE_MIN_ALIGNMENT. Threads may assign disjoint ranges, and look up, all
/// at once. Nodes stay until the map goes, which bounds them by the addresses ever in use.
template <class T>
class AddressMap {
 public:
  [[nodiscard]] T* find(Address address) const {
    return address < kAddressLimit ? root_->find(address) : nullptr;
  }

  /// Null clears the range, which must then be exactly one that was assigned.
  void assign(Range range, T* owner) { root_->assign(range, owner); }

 private:
  /// Each entry spans 2^kShift bytes, and a node has 2^kBits entries.
  template <int kShift, int kBits, class Child>
  class Node {
   public:
    ~Node() {
      if constexpr (!kIsLeaf) {
        for (const Entry& entry : entries_) delete entry.child.load();
      }
    }

    [[nodiscard]] T* find(Address address) const {
      const Entry& entry = entries_[index_of(address)];
      T* const owner = entry.owner.load(std::memory_order_acquire);
      if constexpr (!kIsLeaf) {
        if (owner == nullptr) {
          const Child* const child = entry.child.load(std::memory_order_acquire);
          if (child != nullptr) return child->find(address);
        }
      }
      return owner;
    }

    void assign(Range range, T* owner) {
      while (range.begin < range.end) {
        Entry& entry = entries_[index_of(range.begin)];
        const Range part{range.begin, std::min(range.end, round_up(range.begin + 1, kSpan))};
        if (kIsLeaf || part.bytes() == kSpan) {
          entry.owner.store(owner, std::memory_order_release);
        } else if constexpr (!kIsLeaf) {
          child_of(entry).assign(part, owner);
        }
        range.begin = part.end;
      }
    }

   private:
    static constexpr bool kIsLeaf = std::is_void_v<Child>;
    static constexpr std::uint64_t kSpan = std::uint64_t{1} << kShift;

    struct Nothing {};
    struct Entry {
      std::atomic<T*> owner{nullptr};
      [[no_unique_address]] std::conditional_t<kIsLeaf, Nothing, std::atomic<Child*>> child{};
    };

    static std::size_t index_of(Address address) { return (address >> kShift) % (1U << kBits); }

    static auto& child_of(Entry& entry) {
      Child* child = entry.child.load(std::memory_order_acquire);
      if (child != nullptr) return *child;
      auto fresh = std::make_unique<Child>();
      return entry.child.compare_exchange_strong(child, fresh.get()) ? *fresh.release() : *child;
    }

    std::array<Entry, (1U << kBits)> entries_{};
  };

  static_assert(APSE_MIN_ALIGNMENT == 1 << 8 && kAddressLimit == std::uint64_t{1} << (44 + 13));
  using Lowest = Node<20, 6, Node<14, 6, Node<8, 6, void>>>;
  using Root = Node<44, 13, Node<32, 12, Node<26, 6, Lowest>>>;

  std::unique_ptr<Root> root_ = std::make_unique<Root>();
};

}  // namespace apse::impl
