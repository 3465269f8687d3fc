// The little that Apse needs of MPI, without MPI's types.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "comm/packing.hpp"

namespace apse::impl::comm {

/// Messages on one channel arrive in order.
struct Channel {
  static constexpr int kAnyRank = -1;
  int rank;
  int tag;
};

/// An operation under way. It ends when Wire::test() says so.
enum class Ticket : std::uintptr_t {};

/// A message that is reserved for whoever found it, and must be accepted.
struct Arrival {
  int rank;
  std::size_t bytes;
  std::uintptr_t handle;
};

/// A communicator of Apse's own. Thread-safe. No call waits, and sizes fit an int. Calls throw
/// APSE_ERR_COMM if MPI fails, and APSE_ERR_STATE once the wire is closed.
class Wire {
 public:
  virtual ~Wire() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  [[nodiscard]] virtual int largest_tag() const = 0;
  [[nodiscard]] virtual std::string node_name() const = 0;

  /// With `until_matched` the send does not end before the receive has begun.
  virtual Ticket send(Channel to, ByteView bytes, bool until_matched) = 0;
  /// The message must come, and fit: nothing can be cancelled.
  virtual Ticket receive(Channel from, ByteBuffer into) = 0;
  virtual std::optional<Arrival> probe(Channel from) = 0;
  virtual Ticket accept(Arrival arrival, ByteBuffer into) = 0;
  virtual bool test(Ticket ticket) = 0;

  // Collective.
  virtual Ticket broadcast(ByteBuffer bytes, int root) = 0;
  virtual Ticket maximum(std::span<int> values) = 0;
  /// This one waits for the others.
  [[nodiscard]] virtual std::unique_ptr<Wire> duplicate() = 0;

  /// `action` runs if the application finalizes MPI while the wire is open. MPI still works then.
  virtual void before_mpi_ends(std::function<void()> action) = 0;
  virtual void close() = 0;
  /// Ends the whole job.
  virtual void abort(const std::string& cause) = 0;
};

}  // namespace apse::impl::comm
