// Messages between a caller and the handler that serves its request.
#pragma once

#include <memory>
#include <utility>

#include "comm/line.hpp"

namespace apse::impl::comm {

/// A send or receive under way, which borrows its buffer. Destroying it unfinished abandons the
/// conversation, and so frees the buffer. It belongs to the thread that uses the conversation.
class [[nodiscard]] Pending {
 public:
  /// Finished.
  Pending() = default;
  Pending(std::shared_ptr<Line> line, Mark mark) : line_{std::move(line)}, mark_{mark} {}
  Pending(Pending&&) noexcept = default;
  Pending& operator=(Pending other) noexcept {
    std::swap(line_, other.line_);
    std::swap(mark_, other.mark_);
    return *this;
  }
  ~Pending() {
    if (line_) line_->drop(mark_);
  }

  // Once one has finished, so have all earlier ones in its direction.
  [[nodiscard]] bool test() { return !line_ || line_->test(mark_); }
  void wait() {
    if (line_) line_->wait(mark_);
  }

 private:
  std::shared_ptr<Line> line_;
  Mark mark_{};
};

/// One end, for one thread at a time. Messages have any size, keep their order, and go from buffer
/// to buffer. A send finishes when its buffer may be reused, and may wait for its receive. A
/// pending receive begins to move data during any later test, wait or receive at its end.
///
/// An operation that can never finish throws: at the caller the handler's Failure, or
/// APSE_ERR_COMM if the handler has returned; at the handler APSE_ERR_COMM if the caller has
/// abandoned the conversation. That ends all of this end's other operations too.
class Conversation {
 public:
  explicit Conversation(std::shared_ptr<Line> line) : line_{std::move(line)} {}
  Conversation(Conversation&&) noexcept = default;

  /// The rank at the other end.
  [[nodiscard]] int peer() const { return line_->peer(); }

  void send(ByteView bytes) { line_->wait(line_->start_send(bytes)); }
  /// The message must have just that size.
  void receive(ByteBuffer into) { line_->wait(line_->start_receive(into)); }
  /// A message of any size.
  Message receive() { return line_->receive(); }

  Pending start_send(ByteView bytes) { return {line_, line_->start_send(bytes)}; }
  Pending start_receive(ByteBuffer into) { return {line_, line_->start_receive(into)}; }

 protected:
  std::shared_ptr<Line> line_;
};

/// The caller's end. A handler never outlives its call: destroying one unfinished abandons the
/// conversation, and waits for the handler to return. What was sent until then is still delivered.
class [[nodiscard]] Call : public Conversation {
 public:
  explicit Call(std::shared_ptr<CallerLine> line) : Conversation{std::move(line)} {}
  Call(Call&&) noexcept = default;
  Call& operator=(Call other) noexcept {
    std::swap(line_, other.line_);
    return *this;
  }
  ~Call() {
    if (line_) ignore_failure([&] { line().hang_up(); });
  }

  /// Whether the handler has returned or thrown.
  [[nodiscard]] bool is_answered() { return line().has_farewell(); }
  /// Waits for pending operations and for the handler, which must need no further message. Returns
  /// its reply or throws its Failure, once. Messages that were not received are dropped.
  Message finish() { return line().finish(); }

 private:
  CallerLine& line() { return static_cast<CallerLine&>(*line_); }
};

}  // namespace apse::impl::comm
