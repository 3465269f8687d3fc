// Operations on a wire that wait, and know no limit of size.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>

#include "base/units.hpp"
#include "comm/backoff.hpp"
#include "comm/wire.hpp"

namespace apse::impl::comm {

/// MPI counts in ints, and an unwanted piece has to be received somewhere.
inline constexpr std::size_t kPieceBytes = 64 * MiB;

/// A message travels as full pieces and then a shorter one, which may be empty.
template <class Byte, class Visit>
void for_each_piece(std::span<Byte> bytes, Visit visit) {
  for (std::size_t at = 0; at <= bytes.size(); at += kPieceBytes) {
    visit(bytes.subspan(at, std::min(kPieceBytes, bytes.size() - at)));
  }
}

void await(Wire& wire, Ticket ticket, const Yield& yield, std::size_t bytes = 0);

/// Receives a piece onto the end of `message`.
void append_arrival(Wire& wire, Arrival arrival, Message& message, const Yield& yield);
void discard(Wire& wire, Arrival arrival, const Yield& yield);
/// Waits for that many pieces.
void discard(Wire& wire, Channel from, std::size_t pieces, const Yield& yield);

/// A letter is a header and a body. A short body goes in one message with the header, and a long
/// one follows on the channel `overflow`, straight from the sender's buffer.
void send_letter(Wire& wire, Channel to, Channel overflow, ByteView header, ByteView body,
                 const Yield& yield);

/// Throws APSE_ERR_COMM if its parts do not add up.
class Letter {
 public:
  Letter(Wire& wire, Arrival arrival, const Yield& yield);

  template <Plain Header>
  [[nodiscard]] Header header() const {
    return unpack<Header>(ByteView{bytes_}.subspan(is_long() ? 0 : body_bytes_));
  }
  /// Must be called, once, after header().
  Message take_body(Wire& wire, Channel overflow, const Yield& yield);

 private:
  [[nodiscard]] bool is_long() const;

  Message bytes_;
  std::size_t body_bytes_ = 0;
};

struct Meeting {
  std::optional<int> leaving;  ///< A rank that is, if any.
  bool has_one_purpose = false;
};

/// A collective step that each rank takes either to go on or to leave.
Meeting meet_to_go_on(Wire& wire, const Yield& yield, std::uint64_t purpose = 0);
/// Returns once all ranks are leaving, and until then answers the meetings of the others.
void meet_to_leave(Wire& wire);

}  // namespace apse::impl::comm
