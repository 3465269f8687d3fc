// A neighbour's memory, as one card or the host of this locale sees it.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <vector>

#include "runtime/memory/address_map.hpp"
#include "runtime/memory/block.hpp"
#include "runtime/remote/mapped/loan.hpp"

namespace apse::impl {

/// Recycled but never destroyed before its mirror, so a stale lookup is harmless: its serial number
/// is in the table no more.
struct Borrowed {
  Block block;  ///< At its address here, with the work that this locale has queued on it.
  Range at_owner;
  gpu::Space space;  ///< The owner's.
  std::uint32_t slot = 0;
  std::atomic<std::uint64_t> serial{0};  ///< Written last, and read first.
};

/// Takes the owner's addresses. Only find() is thread-safe.
class Mirror {
 public:
  /// Device memory is mapped for the card of this GPU.
  Mirror(gpu::Backend& backend, int gpu) : backend_{backend}, gpu_{gpu} {}
  Mirror(const Mirror&) = delete;
  Mirror& operator=(const Mirror&) = delete;
  ~Mirror() { clear(); }

  [[nodiscard]] Borrowed* find(Address address) const { return blocks_.find(address); }
  /// Its slabs are mapped.
  void add(const LoanTerms& terms, Tick now);
  /// No queued work uses it.
  void remove(Borrowed& borrowed);

  [[nodiscard]] bool has_mapped(Range slab) const { return slabs_.contains(slab.end); }
  void map(const LoanTerms& terms, Range slab, const gpu::SlabHandle& handle);
  /// Does nothing if it is not mapped.
  void unmap(Range slab);

  /// Lets go of all slabs and addresses, which no queued work uses.
  void clear() noexcept;

 private:
  struct Copy {
    gpu::Space space;
    Range here;
  };

  gpu::Backend& backend_;
  const int gpu_;
  AddressMap<Borrowed> blocks_;
  std::deque<Borrowed> descriptors_;
  std::vector<Borrowed*> unused_;
  // Both by the end of the original.
  std::map<Address, Copy> slabs_;
  std::map<Address, Copy> reservations_;
};

}  // namespace apse::impl
