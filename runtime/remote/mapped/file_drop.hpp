// Getting an open file from a neighbour, which MPI cannot carry.
#pragma once

#include <array>
#include <cstdint>

#include "comm/local_socket.hpp"
#include "gpu/file_descriptor.hpp"

namespace apse::impl {

/// A Unix socket that waits for one file. Its address travels in a request, so only a rank of the
/// job can have a file sent, and only the rank that was asked knows the password.
class FileDrop {
 public:
  struct Ticket {
    std::array<std::uint32_t, 4> name;
    std::array<std::uint32_t, 4> password;
  };

  FileDrop();

  [[nodiscard]] const Ticket& ticket() const { return ticket_; }
  /// For the other locale. Does not wait for take().
  static void deliver(const Ticket& ticket, const gpu::FileDescriptor& file);
  /// Once it has been delivered.
  [[nodiscard]] gpu::FileDescriptor take() const;

 private:
  const Ticket ticket_;
  const comm::LocalSocket listener_;
};

}  // namespace apse::impl
