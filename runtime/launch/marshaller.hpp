// Turns the arguments of a launch into the values that its kernel takes.
#pragma once

#include <apse/launch.h>

#include <span>
#include <vector>

#include "runtime/algorithm/workspace.hpp"
#include "runtime/launch/argument_buffer.hpp"
#include "runtime/launch/argument_ring.hpp"
#include "runtime/launch/halts.hpp"
#include "runtime/launch/reduction.hpp"
#include "runtime/launch/references.hpp"

namespace apse::impl {

/// Tells the user's page-locked blocks that `argument` points into of a kernel that may use them.
inline void note_host_pointees(const Pools& pools, Range argument, Stamp kernel) {
  pools.for_each_pinned_pointee(argument, [&](const Located& holder) {
    holder.block->uses.add(kernel, holder.range, Access::kernel);
  });
}

/// For one launch at a time, where the task is. Its storage is kept, so a warm one never allocates.
class Marshaller {
 public:
  struct Call {
    const apse_kernel& kernel;
    const apse_kernel::Code& code;
    const apse_shape& shape;
    std::span<const apse_arg> args;  ///< They have been checked.
  };

  Marshaller(const AlgorithmContext& context, Halts& halts, ArgumentRing& ring)
      : context_{context}, halts_{halts}, ring_{ring} {}

  /// Queues what has to be there before the kernel.
  std::span<const apse_arg> prepare(const Call& call);
  /// The kernel is queued.
  void stamp(Stamp launch);
  /// Waits for it if the caller's variables are to get anything back, and returns whether so.
  bool deliver();
  /// Comes last, whatever has failed.
  void clear();

 private:
  /// A parameter that is a pointer.
  struct Pointer {
    enum class To : std::uint8_t { memory, buffer, reference };

    /// Until the argument buffer has an address: an offset in it, or the variable's own address.
    Address value = 0;
    To to = To::memory;
  };

  Pointer pointer_for(const Call& call, const apse_arg& arg);
  Pointer pointer_to_variable(const apse_arg& arg);
  [[nodiscard]] apse_arg sized(const Call& call, std::size_t position) const;
  void send_buffer();

  const AlgorithmContext& context_;
  Halts& halts_;
  ArgumentRing& ring_;
  std::vector<apse_arg> values_;
  std::vector<Pointer> pointers_;  ///< By argument.
  ArgumentBuffer buffer_;
  Block* sent_buffer_ = nullptr;
  Allocator::Buffer own_copy_;  ///< Owns that, unless it is the ring's.
  References references_;
  std::vector<Located> lent_;
  std::vector<Reduction> reductions_;
  Halts::Slot halt_;
};

}  // namespace apse::impl
