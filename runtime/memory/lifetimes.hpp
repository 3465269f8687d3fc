// Which of the frontend's arrays still exist. See <apse/lifetime.h>.
#pragma once

#include <apse/lifetime.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/spin.hpp"

namespace apse::impl {

/// A lifetime is a slot and its generation, which grows each time that the slot is given back.
/// Thread-safe.
class Lifetimes {
 public:
  /// It is never destroyed, since arrays may outlive the runtime and other static objects.
  static Lifetimes& of_process();

  /// Returns an id, which is not 0.
  std::uint64_t begin();
  void end(std::uint64_t id, bool is_freed);
  [[nodiscard]] apse_lifetime sealed(std::uint64_t id) const;
  /// Its id, or 0.
  [[nodiscard]] std::uint64_t first_ended(std::span<const std::byte> object) const;
  /// Where the current id of its slot is. Null unless it is a lifetime of this process.
  [[nodiscard]] const std::uint64_t* word_of(apse_lifetime lifetime) const;

 private:
  struct Slot {
    std::uint64_t id = 0;  ///< Of the generation that has it, or that will next.
    /// Bit g % 64 says whether generation g, of the last 64, passed to another owner.
    std::atomic<std::uint64_t> handed_over{0};
    /// Generations before this one may have done so too.
    std::atomic<std::uint32_t> first_known{0};
    std::uint32_t next_unused = 0;
  };

  Lifetimes();
  [[nodiscard]] Slot& slot(std::uint32_t number) const;
  [[nodiscard]] bool has_ended(apse_lifetime found) const;

  const std::uint64_t salt_;
  /// Chunk k has the slots from 2^k on, so none ever moves. There is no slot 0.
  mutable std::array<std::vector<Slot>, 32> chunks_;
  std::atomic<std::uint32_t> last_{0};
  SpinLock lock_;
  std::uint32_t first_unused_ = 0;
};

}  // namespace apse::impl
