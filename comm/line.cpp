#include "comm/line.hpp"

#include <string>
#include <utility>

#include "comm/blocking.hpp"

namespace apse::impl::comm {
namespace {

// MPI sends short messages without asking the receiver, who has to keep them all. So after this
// many bytes a send waits for its receive.
constexpr std::size_t kMostUnmatchedBytes = 512 * KiB;
constexpr std::size_t kBookkeepingBytes = 512;

}  // namespace

Line::Line(Wire& wire, Side side, int peer, CallId id, Yield yield)
    : wire_{wire}, yield_{std::move(yield)}, side_{side}, peer_{peer}, id_{id} {}

Mark Line::start_send(ByteView bytes) {
  if (out_.started > 0 && !has_hung_up_) read_note();
  if (note_ || has_hung_up_) give_up();
  for_each_piece(bytes, [&](ByteView piece) {
    unmatched_bytes_ += piece.size() + kBookkeepingBytes;
    const bool until_matched = unmatched_bytes_ > kMostUnmatchedBytes;
    if (until_matched) unmatched_bytes_ = 0;
    out_.under_way.push_back(
        {wire_.send({peer_, data_tag(id_, side_)}, piece, until_matched), piece.size()});
    ++out_.started;
  });
  return {true, out_.started};
}

Mark Line::start_receive(ByteBuffer into) {
  if (has_hung_up_) give_up();
  for_each_piece(into, [&](ByteBuffer piece) { awaited_.push_back(piece); });
  match_receives();
  return {false, pieces_asked_for()};
}

void Line::match_receives() {
  for (; !awaited_.empty(); awaited_.pop_front()) {
    const std::optional<Arrival> arrival = wire_.probe(incoming());
    if (!arrival) return;
    ++in_.started;
    const ByteBuffer piece = awaited_.front();
    if (arrival->bytes != piece.size()) {
      discard(wire_, *arrival, yield_);
      hang_up();
      fail(APSE_ERR_COMM, "a message from locale {} is {} than expected", peer_,
           arrival->bytes < piece.size() ? "shorter" : "longer");
    }
    in_.under_way.push_back({wire_.accept(*arrival, piece), piece.size()});
  }
}

Message Line::receive() {
  if (has_hung_up_) give_up();
  wait({false, pieces_asked_for()});
  Message message;
  for (Backoff backoff{yield_};; backoff.pause()) {
    if (const std::optional<Arrival> arrival = wire_.probe(incoming())) {
      in_.done = ++in_.started;
      append_arrival(wire_, *arrival, message, yield_);
      if (arrival->bytes < kPieceBytes) return message;
    } else if (backoff.is_due()) {
      read_note();
      if (note_ && note_->sent == in_.done) give_up();
    }
  }
}

bool Line::advance(Mark mark, bool reads_notes) {
  Lane& lane = lane_of(mark);
  for (; lane.done < mark.pieces; ++lane.done) {
    if (has_hung_up_) give_up();
    match_receives();
    if (lane.under_way.empty() || !wire_.test(lane.under_way.front().ticket)) {
      if (reads_notes) read_note();
      if (note_ && lane.done >= (mark.is_outgoing ? note_->taken : note_->sent)) give_up();
      return false;
    }
    lane.under_way.pop_front();
  }
  return true;
}

void Line::wait(Mark mark) {
  const Lane& lane = lane_of(mark);
  while (lane.done < mark.pieces) {
    const Mark next{mark.is_outgoing, lane.done + 1};
    // A piece that has yet to be seen moves no bytes, so its wait starts afresh when it is.
    const bool is_moving = !lane.under_way.empty();
    const std::size_t bytes = is_moving ? lane.under_way.front().bytes : 0;
    for (Backoff backoff{yield_, bytes}; !advance(next, backoff.is_due()); backoff.pause()) {
      if (!is_moving && !lane.under_way.empty()) break;
    }
  }
}

void Line::drop(Mark mark) noexcept {
  if (has_hung_up_) return;
  ignore_failure([&] {
    if (!advance(mark, false)) hang_up();
  });
}

void Line::give_up() {
  hang_up();
  throw cause_of_end();
}

void Line::end_receives() {
  awaited_.clear();
  await_all(in_);
}

void Line::await_all(Lane& lane) {
  for (; !lane.under_way.empty(); lane.under_way.pop_front()) {
    await(wire_, lane.under_way.front().ticket, yield_, lane.under_way.front().bytes);
  }
}

void Line::write_note(Note note, ByteView body) {
  note.sent = out_.started;
  note.taken = in_.started;
  note.notes_read = note_ ? 1 : 0;
  const Channel to{peer_, note_tag(id_, side_)};
  send_letter(wire_, to, to, bytes_of(note), body, yield_);
}

void Line::read_note() {
  if (note_ && note_->is_farewell != 0) return;
  const Channel from{peer_, note_tag(id_, other_side())};
  const std::optional<Arrival> arrival = wire_.probe(from);
  if (!arrival) return;
  Letter letter{wire_, *arrival, yield_};
  note_ = letter.header<Note>();
  note_body_ = letter.take_body(wire_, from, yield_);
}

CallerLine::CallerLine(Wire& wire, int peer, CallId id, Yield yield, Release release)
    : Line{wire, Side::caller, peer, id, std::move(yield)}, release_{std::move(release)} {}

bool CallerLine::has_farewell() {
  match_receives();
  read_note();
  return note_ && note_->is_farewell != 0;
}

Message CallerLine::finish() {
  if (has_hung_up_) throw cause_of_end();
  wait({true, out_.started});
  wait({false, pieces_asked_for()});
  settle(false);
  if (note_->status != APSE_OK) throw cause_of_end();
  return std::move(note_body_);
}

void CallerLine::settle(bool tells_handler) {
  if (std::exchange(has_hung_up_, true)) return;
  end_receives();
  if (tells_handler) write_note({}, {});
  for (Backoff backoff{yield_}; !has_farewell(); backoff.pause()) {
    if (!backoff.is_due()) continue;
    while (const std::optional<Arrival> arrival = wire_.probe(incoming())) {
      discard(wire_, *arrival, yield_);
      ++in_.started;
    }
  }
  if (note_->sent < in_.started || note_->taken > out_.started) {
    fail(APSE_ERR_COMM, "locale {} has miscounted the messages of a conversation", peer());
  }
  discard(wire_, incoming(), note_->sent - in_.started, yield_);
  release_({out_.started - note_->taken, tells_handler && note_->notes_read == 0 ? 1U : 0U},
           yield_);
  await_all(out_);
}

Failure CallerLine::cause_of_end() const {
  if (note_ && note_->status != APSE_OK) {
    return {note_->status, {reinterpret_cast<const char*>(note_body_.data()), note_body_.size()}};
  }
  return {APSE_ERR_COMM, fmt::format("the conversation with locale {} is over", peer())};
}

void HandlerLine::hang_up() {
  if (std::exchange(has_hung_up_, true)) return;
  end_receives();
  if (out_.under_way.empty()) return;
  // The caller may be stuck in a send of its own, and has to learn that it should drop ours.
  write_note({}, {});
  await_all(out_);
}

void HandlerLine::say_farewell(apse_status status, ByteView body) {
  hang_up();
  write_note({.status = status, .is_farewell = 1}, body);
}

Failure HandlerLine::cause_of_end() const {
  return {APSE_ERR_COMM, fmt::format("the conversation with locale {} was abandoned", peer())};
}

}  // namespace apse::impl::comm
