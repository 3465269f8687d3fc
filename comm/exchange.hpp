// Requests: opening conversations, and answering those that others open.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "comm/conversation.hpp"
#include "comm/servers.hpp"

namespace apse::impl::comm {

/// Numbered by the layer above, from 0 to 254.
enum class Service : std::uint8_t {};

/// Runs on a server thread, any number at once. It may block, and call any rank. What it returns is
/// the reply; what it throws comes to the caller as a Failure.
using Handler = std::function<Message(ByteView request, Conversation& caller)>;

/// See World.
class Exchange {
 public:
  explicit Exchange(Wire& wire);

  void offer(Service service, Handler handler);
  void start_serving();
  void stop_serving() { servers_.reset(); }
  Call open(int rank, Service service, ByteView request, Yield yield);

 private:
  CallId take_id();
  void release(int rank, CallId id, Strays strays, const Yield& yield);
  std::function<void()> listen() noexcept;
  void answer(Arrival arrival);

  Wire& wire_;
  std::array<Handler, 256> handlers_;
  std::mutex ids_mutex_;
  std::vector<CallId> free_ids_;
  int ids_made_ = 0;
  std::optional<Servers> servers_;
};

}  // namespace apse::impl::comm
