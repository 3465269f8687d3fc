// The protocol under a conversation.
//
// Each direction has a channel for data, which goes from buffer to buffer with no header, and one
// for notes. The handler's last act is a farewell note, with its reply or its failure, so a plain
// call is two messages. An end that gives up earlier says so in a note too. A note counts the
// pieces that its writer has sent and taken, which tells the reader what can still complete. MPI
// cannot cancel a send, so unwanted pieces are received and dropped: the handler's by the caller,
// and the caller's by a further request, the sweep. Then the channels are empty, and are used
// again.
//
// A receive is given to MPI only once its message has been seen. So its size can be checked first,
// and it never has to be cancelled, which in Open MPI 4.1 can lose a message that another thread
// is just matching.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <optional>

#include "comm/backoff.hpp"
#include "comm/wire.hpp"

namespace apse::impl::comm {

/// Tells a rank's open calls apart.
enum class CallId : int {};
enum class Side { caller, handler };

inline constexpr int kRequestTag = 0;
inline constexpr int kTagsPerCall = 4;
constexpr int data_tag(CallId id, Side writer) {
  return 1 + kTagsPerCall * static_cast<int>(id) + (writer == Side::caller ? 0 : 2);
}
constexpr int note_tag(CallId id, Side writer) { return data_tag(id, writer) + 1; }

/// Reached once that many pieces have gone, or come.
struct Mark {
  bool is_outgoing;
  std::uint64_t pieces;
};

/// What a handler left unread.
struct Strays {
  std::uint64_t pieces;
  std::uint64_t notes;
};

/// One end. Not thread-safe.
class Line {
 public:
  Line(const Line&) = delete;
  Line& operator=(const Line&) = delete;
  virtual ~Line() = default;

  [[nodiscard]] int peer() const { return peer_; }

  Mark start_send(ByteView bytes);
  Mark start_receive(ByteBuffer into);
  Message receive();
  bool test(Mark mark) { return advance(mark, true); }
  void wait(Mark mark);
  /// Returns once the operation has let go of its buffer, hanging up if it is unfinished.
  void drop(Mark mark) noexcept;

 protected:
  struct Note {
    std::uint64_t sent = 0;
    std::uint64_t taken = 0;
    apse_status status = APSE_OK;
    std::uint16_t is_farewell = 0;
    std::uint16_t notes_read = 0;
  };
  struct Piece {
    Ticket ticket;
    std::size_t bytes;
  };
  struct Lane {
    std::list<Piece> under_way;
    std::uint64_t started = 0;
    std::uint64_t done = 0;
  };

  Line(Wire& wire, Side side, int peer, CallId id, Yield yield);

  /// Ends all of this end's operations. Does nothing a second time.
  virtual void hang_up() = 0;
  /// Why the conversation is over.
  [[nodiscard]] virtual Failure cause_of_end() const = 0;

  [[nodiscard]] Channel incoming() const { return {peer_, data_tag(id_, other_side())}; }
  [[nodiscard]] std::uint64_t pieces_asked_for() const { return in_.started + awaited_.size(); }
  void match_receives();
  void end_receives();
  void await_all(Lane& lane);
  void write_note(Note note, ByteView body);
  /// Takes the peer's next note if it has come.
  void read_note();

  Wire& wire_;
  const Yield yield_;
  Lane out_;
  Lane in_;
  std::optional<Note> note_;  ///< The peer's latest.
  Message note_body_;
  bool has_hung_up_ = false;

 private:
  [[nodiscard]] Side other_side() const {
    return side_ == Side::caller ? Side::handler : Side::caller;
  }
  [[nodiscard]] Lane& lane_of(Mark mark) { return mark.is_outgoing ? out_ : in_; }
  bool advance(Mark mark, bool reads_notes);
  [[noreturn]] void give_up();

  const Side side_;
  const int peer_;
  const CallId id_;
  std::list<ByteBuffer> awaited_;  ///< Pieces that follow those of `in_`.
  std::size_t unmatched_bytes_ = 0;
};

class CallerLine final : public Line {
 public:
  /// Called last: has the target drop the strays, if there are any, and frees the id.
  using Release = std::function<void(Strays, const Yield&)>;

  CallerLine(Wire& wire, int peer, CallId id, Yield yield, Release release);

  [[nodiscard]] bool has_farewell();
  Message finish();
  void hang_up() override { settle(!note_); }

 private:
  [[nodiscard]] Failure cause_of_end() const override;
  void settle(bool tells_handler);

  const Release release_;
};

class HandlerLine final : public Line {
 public:
  HandlerLine(Wire& wire, int peer, CallId id) : Line{wire, Side::handler, peer, id, {}} {}

  /// `body` is the reply, or the failure's message.
  void say_farewell(apse_status status, ByteView body);

 private:
  void hang_up() override;
  [[nodiscard]] Failure cause_of_end() const override;
};

}  // namespace apse::impl::comm
