#include "comm/blocking.hpp"

#include <array>
#include <new>
#include <utility>

namespace apse::impl::comm {
namespace {

/// Copying this much costs less than a second message, and over TCP it needs no handshake.
constexpr std::size_t kShortBodyBytes = 63 * KiB;

struct VoteRound {
  VoteResult result;
  bool any_continues = false;
};

// One max-allreduce tells whether all ranks gave the same x: only then is max(x) == ~max(~x).
VoteRound vote(Transport& transport, bool is_leaving, std::uint64_t purpose, const Yield& yield) {
  const auto low = static_cast<int>(purpose);
  const auto high = static_cast<int>(purpose >> 32);
  std::array votes{is_leaving ? transport.rank() : -1, is_leaving ? 0 : 1, low, ~low, high, ~high};
  await(transport, transport.maximum(votes), yield);
  return {{votes[0] < 0 ? std::nullopt : std::optional{votes[0]},
           votes[2] == ~votes[3] && votes[4] == ~votes[5]},
          votes[1] == 1};
}

Match await_message(Transport& transport, Envelope from, const Yield& yield) {
  std::optional<Match> match;
  for (Backoff backoff{yield}; !(match = transport.probe(from));) backoff.pause();
  return *match;
}

}  // namespace

void await(Transport& transport, Request request, const Yield& yield, std::size_t bytes) {
  for (Backoff backoff{yield, bytes}; !transport.test(request);) backoff.pause();
}

void append_piece(Transport& transport, Match match, Message& into, const Yield& yield) {
  into.resize(into.size() + match.bytes);
  await(transport, transport.accept(match, ByteBuffer{into}.last(match.bytes)), yield, match.bytes);
}

void discard(Transport& transport, Match match, const Yield& yield) {
  Message unwanted;
  append_piece(transport, match, unwanted, yield);
}

void discard(Transport& transport, Envelope from, std::size_t pieces, const Yield& yield) {
  for (; pieces > 0; --pieces) discard(transport, await_message(transport, from, yield), yield);
}

// The body comes first, so that the receiver has only to cut off the rest.
Message first_message_of_frame(ByteView header, ByteView body) {
  const std::size_t body_bytes = body.size();
  const ByteView enclosed = body_bytes > kShortBodyBytes ? ByteView{} : body;
  Message frame(enclosed.size() + header.size() + sizeof(body_bytes));
  auto end = frame.begin();
  for (const ByteView part : {enclosed, header, bytes_of(body_bytes)}) {
    end = std::copy(part.begin(), part.end(), end);
  }
  return frame;
}

void send_frame(Transport& transport, Envelope to, Envelope overflow, ByteView header,
                ByteView body, const Yield& yield) {
  const Message frame = first_message_of_frame(header, body);
  await(transport, transport.send(to, frame, false), yield, frame.size());
  if (body.size() <= kShortBodyBytes) return;
  for_each_piece(body, [&](ByteView piece) {
    await(transport, transport.send(overflow, piece, false), yield, piece.size());
  });
}

Frame::Frame(Transport& transport, Match match, const Yield& yield) {
  append_piece(transport, match, bytes_, yield);
  body_bytes_ =
      unpack<std::size_t>(ByteView{bytes_}.last(std::min(match.bytes, sizeof(body_bytes_))));
  bytes_.resize(match.bytes - sizeof(body_bytes_));
  if (is_long() ? body_bytes_ >= kAddressLimit : body_bytes_ > bytes_.size()) {
    fail(APSE_ERR_COMM, "a message of {} bytes from locale {} claims a body of {}", match.bytes,
         match.rank, body_bytes_);
  }
}

bool Frame::is_long() const { return body_bytes_ > kShortBodyBytes; }

Message Frame::take_body(Transport& transport, Envelope overflow, const Yield& yield) {
  if (!is_long()) {
    bytes_.resize(body_bytes_);
    return std::move(bytes_);
  }
  // Allocate only once the size of the first piece confirms the announced length.
  const Match first = await_message(transport, overflow, yield);
  if (first.bytes != std::min(body_bytes_, kPieceBytes)) {
    discard(transport, first, yield);
    fail(APSE_ERR_COMM, "locale {} has announced {} bytes, and sent {}", first.rank, body_bytes_,
         first.bytes);
  }
  try {
    bytes_.resize(body_bytes_);
  } catch (const std::bad_alloc&) {
    discard(transport, first, yield);
    discard(transport, overflow, body_bytes_ / kPieceBytes, yield);
    throw;
  }
  for_each_piece(ByteBuffer{bytes_}, [&](ByteBuffer piece) {
    const bool is_first = piece.data() == bytes_.data();
    await(transport, is_first ? transport.accept(first, piece) : transport.receive(overflow, piece),
          yield, piece.size());
  });
  return std::move(bytes_);
}

VoteResult vote_to_continue(Transport& transport, const Yield& yield, std::uint64_t purpose) {
  return vote(transport, false, purpose, yield).result;
}

void vote_to_leave(Transport& transport) {
  while (vote(transport, true, 0, {}).any_continues) {
  }
}

}  // namespace apse::impl::comm
