// Frames, control messages and data in any shape and order, at either end of a conversation.
#include <thread>

#include "comm/rpc_endpoint.hpp"
#include "tests/fuzz/runtime/memory_transport.hpp"
#include "tests/fuzz/runtime/targets.hpp"

namespace apse::fuzz {
namespace {

// An input is a byte that picks our end, and then messages: a byte for the channel, a byte for the
// length, and the contents.
constexpr char kAsCaller = 0;
constexpr char kAsHandler = 1;
constexpr char kData = 0;
constexpr char kControl = 1;
constexpr char kRequest = 2;
/// This length stands for a piece of kLongBytes, whose contents are left out.
constexpr std::uint8_t kLong = 255;
constexpr std::uint64_t kLongBytes = 70'000;
constexpr comm::CallId kCall{0};

/// Returns how many bytes it has sent.
std::size_t post_messages(Post& post, comm::Side writer, Cursor input) {
  const std::array tags{comm::data_tag(kCall, writer), comm::control_tag(kCall, writer),
                        comm::kRequestTag};
  std::size_t total = 0;
  while (!input.rest().empty()) {
    const int tag = tags[input.next<std::uint8_t>() % tags.size()];
    const auto length = input.next<std::uint8_t>();
    const std::string bytes =
        length == kLong ? std::string(kLongBytes, 'x') : std::string{input.take(length)};
    if (tag == comm::kRequestTag && post.count(0, {1, tag}) > 0) continue;
    post.send(1, {0, tag}, std::as_bytes(std::span{bytes}));
    total += bytes.size();
  }
  return total;
}

bool call_and_receive(MemoryTransport& link, std::size_t bytes_sent) {
  const auto release = [](comm::Unreceived unread, const impl::Yield& /*yield*/) {
    require(unread.pieces == 0, "no more is to be drained than was sent");
  };
  try {
    comm::Call call{std::make_shared<comm::CallerChannel>(link, 1, kCall, impl::Yield{}, release)};
    const std::size_t received = call.receive().size();
    require(received + call.finish().size() <= bytes_sent, "no more is received than was sent");
    return true;
  } catch (const impl::Failure& failure) {
    require(failure.status() != APSE_OK, "a failure has a status");
    return false;
  }
}

bool answer_a_request(MemoryTransport& link, Post& post) {
  if (post.count(0, {1, comm::kRequestTag}) == 0) return false;
  bool is_served = false;
  impl::ThreadPool threads{0};
  comm::RpcEndpoint rpc{link};
  rpc.offer(comm::Service{7}, [&](comm::ByteView /*request*/, comm::Conversation& caller) {
    std::int32_t word = 0;
    caller.receive(comm::buffer_of(word));
    is_served = true;
    return comm::pack(word);
  });
  rpc.start_serving(threads);
  while (post.count(0, {1, comm::kRequestTag}) > 0) std::this_thread::yield();
  rpc.stop_serving();

  // Only an exception of another kind than Failure is put in these words.
  const auto is_clear = [](std::string_view cause) {
    return cause.find("exception") == std::string_view::npos &&
           cause.find("out of memory") == std::string_view::npos;
  };
  require(is_clear(link.cause_of_abort.value_or("")), "the job ends for a cause that it names");
  const auto control = post.count(1, {0, comm::control_tag(kCall, comm::Side::handler)}) > 0
                           ? post.take(1, {0, comm::control_tag(kCall, comm::Side::handler)})
                           : std::nullopt;
  require(!control || is_clear({reinterpret_cast<const char*>(control->data()), control->size()}),
          "a refusal names its cause");
  return is_served;
}

bool check_framing(std::string_view input) {
  Cursor cursor{input};
  const bool is_caller = cursor.next<std::uint8_t>() % 2 == kAsCaller;
  const auto post = std::make_shared<Post>(/*is_finished=*/true);
  const std::size_t bytes =
      post_messages(*post, is_caller ? comm::Side::handler : comm::Side::caller, cursor);
  MemoryTransport link{post, 0};
  return is_caller ? call_and_receive(link, bytes) : answer_a_request(link, *post);
}

std::string on_tag(char channel, const std::string& bytes) {
  return raw(channel, static_cast<std::uint8_t>(bytes.size())) + bytes;
}

/// A piece of data, and then the reply.
std::string answer(const std::string& body, std::uint64_t length, std::uint64_t sent = 1,
                   std::uint64_t received = 0) {
  return kAsCaller + on_tag(kData, "data") +
         on_tag(kControl, body + raw(sent, received, apse_status{APSE_OK}, std::uint16_t{1},
                                     std::uint16_t{0}, length));
}

/// A request, and then a piece of data.
std::string question(const std::string& body, std::uint64_t length, int call = 0,
                     std::uint32_t service = 7) {
  return kAsHandler + on_tag(kRequest, body + raw(call, service, length)) + on_tag(kData, "data");
}

}  // namespace

Target framing() {
  const std::string long_body = raw(kControl, kLong);
  return {
      "framing",
      check_framing,
      {answer("reply", 5), answer("", kLongBytes) + long_body, question("ask", 3),
       question("", kLongBytes) + long_body},
      {kAsCaller + on_tag(kControl, "short"), kAsHandler + on_tag(kRequest, ""),
       answer("reply", 500), answer("", kForgedLength) + long_body, answer("", ~std::uint64_t{0}),
       answer("", 0, 0), answer("", 0, 1, 1), question("ask", 500),
       question("", kForgedLength) + long_body, question("", 0, INT32_MAX), question("", 0, 0, 256),
       question(raw(INT32_MAX, comm::Unreceived{1, 1}), 20, 0, 255)},
      200};
}

}  // namespace apse::fuzz
