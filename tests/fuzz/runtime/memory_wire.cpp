#include "tests/fuzz/runtime/memory_wire.hpp"

#include "base/units.hpp"
#include "comm/line.hpp"

namespace apse::fuzz {
namespace {

/// What a ticket stands for, unless its operation has ended at once.
struct PostedReceive {
  comm::Channel from;
  comm::ByteBuffer into;
};

}  // namespace

void Post::send(int from, comm::Channel to, comm::ByteView bytes) {
  const std::lock_guard lock{mutex_};
  by_sender_receiver_and_tag_[{from, to.rank, to.tag}].emplace_back(bytes.begin(), bytes.end());
}

std::optional<comm::Message> Post::take(int to, comm::Channel from) {
  // Enough for a wait to look at its notes too, and too few for it to sleep.
  constexpr int kMostVainLooks = 30;
  const std::lock_guard lock{mutex_};
  std::deque<comm::Message>& queue = by_sender_receiver_and_tag_[{from.rank, to, from.tag}];
  if (queue.empty()) {
    if (!is_finished_ || from.tag == comm::kRequestTag || ++vain_looks_ < kMostVainLooks) return {};
    vain_looks_ = 0;
    impl::fail(APSE_ERR_COMM, "locale {} has gone", from.rank);
  }
  vain_looks_ = 0;
  comm::Message message = std::move(queue.front());
  queue.pop_front();
  return message;
}

std::size_t Post::count(int to, comm::Channel from) {
  const std::lock_guard lock{mutex_};
  return by_sender_receiver_and_tag_[{from.rank, to, from.tag}].size();
}

comm::Ticket MemoryWire::send(comm::Channel to, comm::ByteView bytes, bool /*until_matched*/) {
  is_mirrored_ ? post_->send(to.rank, {rank_, to.tag}, bytes) : post_->send(rank_, to, bytes);
  return {};
}

comm::Ticket MemoryWire::receive(comm::Channel from, comm::ByteBuffer into) {
  return comm::Ticket{impl::address_of(new PostedReceive{from, into})};
}

std::optional<comm::Arrival> MemoryWire::probe(comm::Channel from) {
  if (from.rank == comm::Channel::kAnyRank) from.rank = 1 - rank_;
  std::optional<comm::Message> message = post_->take(rank_, from);
  if (!message) return std::nullopt;
  return comm::Arrival{from.rank, message->size(), impl::address_of(new auto{std::move(*message)})};
}

comm::Ticket MemoryWire::accept(comm::Arrival arrival, comm::ByteBuffer into) {
  const std::unique_ptr<comm::Message> message{reinterpret_cast<comm::Message*>(arrival.handle)};
  if (message->size() > into.size()) impl::fail(APSE_ERR_COMM, "a message does not fit");
  std::copy(message->begin(), message->end(), into.begin());
  return {};
}

bool MemoryWire::test(comm::Ticket ticket) {
  std::unique_ptr<PostedReceive> posted{reinterpret_cast<PostedReceive*>(ticket)};
  if (!posted) return true;
  const std::optional<comm::Arrival> arrival = probe(posted->from);
  if (!arrival) {
    static_cast<void>(posted.release());  // It is still the ticket's.
    return false;
  }
  accept(*arrival, posted->into);
  return true;
}

std::unique_ptr<comm::Wire> MemoryWire::duplicate() {
  auto twin = std::make_unique<MemoryWire>(std::make_shared<Post>(), rank_);
  twin->is_mirrored_ = true;
  return twin;
}

}  // namespace apse::fuzz
