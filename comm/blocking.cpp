#include "comm/blocking.hpp"

#include <array>
#include <new>
#include <utility>

namespace apse::impl::comm {
namespace {

/// Copying this much costs less than a second message.
constexpr std::size_t kShortBodyBytes = 32 * KiB;

struct Attendance {
  Meeting meeting;
  bool someone_goes_on = false;
};

// All have the same number just if its maximum is the complement of its complements' maximum.
Attendance take_attendance(Wire& wire, bool is_leaving, std::uint64_t purpose, const Yield& yield) {
  const auto low = static_cast<int>(purpose);
  const auto high = static_cast<int>(purpose >> 32);
  std::array votes{is_leaving ? wire.rank() : -1, is_leaving ? 0 : 1, low, ~low, high, ~high};
  await(wire, wire.maximum(votes), yield);
  return {{votes[0] < 0 ? std::nullopt : std::optional{votes[0]},
           votes[2] == ~votes[3] && votes[4] == ~votes[5]},
          votes[1] == 1};
}

Arrival await_arrival(Wire& wire, Channel from, const Yield& yield) {
  std::optional<Arrival> arrival;
  for (Backoff backoff{yield}; !(arrival = wire.probe(from));) backoff.pause();
  return *arrival;
}

}  // namespace

void await(Wire& wire, Ticket ticket, const Yield& yield, std::size_t bytes) {
  for (Backoff backoff{yield, bytes}; !wire.test(ticket);) backoff.pause();
}

void append_arrival(Wire& wire, Arrival arrival, Message& message, const Yield& yield) {
  message.resize(message.size() + arrival.bytes);
  await(wire, wire.accept(arrival, ByteBuffer{message}.last(arrival.bytes)), yield, arrival.bytes);
}

void discard(Wire& wire, Arrival arrival, const Yield& yield) {
  Message unwanted;
  append_arrival(wire, arrival, unwanted, yield);
}

void discard(Wire& wire, Channel from, std::size_t pieces, const Yield& yield) {
  for (; pieces > 0; --pieces) discard(wire, await_arrival(wire, from, yield), yield);
}

// The body comes first, so that the receiver has only to cut off the rest.
void send_letter(Wire& wire, Channel to, Channel overflow, ByteView header, ByteView body,
                 const Yield& yield) {
  const std::size_t body_bytes = body.size();
  const bool is_long = body_bytes > kShortBodyBytes;
  const ByteView enclosed = is_long ? ByteView{} : body;
  Message letter(enclosed.size() + header.size() + sizeof(body_bytes));
  auto end = letter.begin();
  for (const ByteView part : {enclosed, header, bytes_of(body_bytes)}) {
    end = std::copy(part.begin(), part.end(), end);
  }
  await(wire, wire.send(to, letter, false), yield, letter.size());
  if (!is_long) return;
  for_each_piece(body, [&](ByteView piece) {
    await(wire, wire.send(overflow, piece, false), yield, piece.size());
  });
}

Letter::Letter(Wire& wire, Arrival arrival, const Yield& yield) {
  append_arrival(wire, arrival, bytes_, yield);
  body_bytes_ =
      unpack<std::size_t>(ByteView{bytes_}.last(std::min(arrival.bytes, sizeof(body_bytes_))));
  bytes_.resize(arrival.bytes - sizeof(body_bytes_));
  if (is_long() ? body_bytes_ >= kAddressLimit : body_bytes_ > bytes_.size()) {
    fail(APSE_ERR_COMM, "a message of {} bytes from locale {} claims a body of {}", arrival.bytes,
         arrival.rank, body_bytes_);
  }
}

bool Letter::is_long() const { return body_bytes_ > kShortBodyBytes; }

Message Letter::take_body(Wire& wire, Channel overflow, const Yield& yield) {
  if (!is_long()) {
    bytes_.resize(body_bytes_);
    return std::move(bytes_);
  }
  // Room is made only once the first piece bears the length out.
  const Arrival first = await_arrival(wire, overflow, yield);
  if (first.bytes != std::min(body_bytes_, kPieceBytes)) {
    discard(wire, first, yield);
    fail(APSE_ERR_COMM, "locale {} has announced {} bytes, and sent {}", first.rank, body_bytes_,
         first.bytes);
  }
  try {
    bytes_.resize(body_bytes_);
  } catch (const std::bad_alloc&) {
    discard(wire, first, yield);
    discard(wire, overflow, body_bytes_ / kPieceBytes, yield);
    throw;
  }
  for_each_piece(ByteBuffer{bytes_}, [&](ByteBuffer piece) {
    const bool is_first = piece.data() == bytes_.data();
    await(wire, is_first ? wire.accept(first, piece) : wire.receive(overflow, piece), yield,
          piece.size());
  });
  return std::move(bytes_);
}

Meeting meet_to_go_on(Wire& wire, const Yield& yield, std::uint64_t purpose) {
  return take_attendance(wire, false, purpose, yield).meeting;
}

void meet_to_leave(Wire& wire) {
  while (take_attendance(wire, true, 0, {}).someone_goes_on) {
  }
}

}  // namespace apse::impl::comm
