#include <mpi.h>
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <future>
#include <random>
#include <thread>

#include "tests/remote/remote_test.hpp"

namespace {

/// An MPI may do so, and MPICH does within a rank.
std::atomic<bool> mpi_buffers_nothing{false};

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): it takes the place of MPI's
int MPI_Isend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request* request) {
  return (mpi_buffers_nothing ? PMPI_Issend : PMPI_Isend)(buf, count, datatype, dest, tag, comm,
                                                          request);
}

namespace apse::test {
namespace {

using comm::ByteView;
using comm::Message;
using Conversation = WorldTest;

/// On both sides of MPI's eager limits, and of the longest body that travels with its header.
constexpr std::array<std::size_t, 6> kSizes{0, 8, 5 * KiB, 63 * KiB, 63 * KiB + 1, MiB + 3};

Message message_of(std::size_t bytes, unsigned seed = 0) {
  const Bytes data = pattern(bytes, seed);
  const ByteView view = std::as_bytes(std::span{data});
  return {view.begin(), view.end()};
}

bool same(ByteView a, ByteView b) {
  return a.size() == b.size() && (a.empty() || std::memcmp(a.data(), b.data(), a.size()) == 0);
}

Message echo(ByteView request, comm::Conversation& /*caller*/) {
  return {request.begin(), request.end()};
}

TEST_F(Conversation, RequestsAndRepliesHaveAnyLength) {
  serve(echo);
  for (const std::size_t bytes : kSizes) {
    const Message request = message_of(bytes);
    EXPECT_TRUE(same(world->call(next_rank(), kService, request), request)) << bytes;
  }
}

TEST_F(Conversation, PendingMessagesKeepTheirOrder) {
  serve([](ByteView /*request*/, comm::Conversation& caller) {
    for (std::size_t i = 0; i < kSizes.size(); ++i) caller.send(caller.receive());
    return comm::pack(caller.peer());
  });
  std::vector<Message> sent;
  std::vector<Message> received;
  comm::Call call = world->open(next_rank(), kService, {});
  std::vector<comm::Pending> pending;
  for (const std::size_t bytes : kSizes) {
    pending.push_back(call.start_send(sent.emplace_back(message_of(bytes, 1))));
    pending.push_back(call.start_receive(received.emplace_back(bytes)));
  }
  while (!pending.back().test() || !call.is_answered()) std::this_thread::yield();
  for (std::size_t i = 0; i < sent.size(); ++i) EXPECT_TRUE(same(sent[i], received[i])) << i;
  EXPECT_EQ(comm::unpack<int>(call.finish()), world->rank());
}

// One file of a prime number of pages lies side by side many times, so this takes little memory.
TEST_F(Conversation, AMessageMayBeLongerThanFourGibibytes) {
  constexpr std::size_t kTile = 4 * KiB * 1021;
  constexpr std::size_t kBytes = 4 * GiB + 5;
  const auto tiled = [] {
    auto* const all = static_cast<std::byte*>(
        mmap(nullptr, kBytes + kTile, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    const int file = memfd_create("tile", 0);
    EXPECT_EQ(ftruncate(file, kTile), 0);
    for (std::size_t at = 0; at + kTile < kBytes; at += kTile) {
      EXPECT_EQ(mmap(all + at, kTile, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0),
                all + at);
    }
    close(file);
    EXPECT_EQ(mprotect(all + kBytes / kTile * kTile, kTile, PROT_READ | PROT_WRITE), 0);
    return std::shared_ptr<std::byte>{all, [](std::byte* at) { munmap(at, kBytes + kTile); }};
  };
  serve([=](ByteView /*request*/, comm::Conversation& caller) {
    const auto into = tiled();
    caller.receive({into.get(), kBytes});
    return Message{into.get()[1], into.get()[kBytes - 1]};
  });
  if (world->size() != 2) GTEST_SKIP() << "once is enough";
  if (world->rank() != 0) return;
  const auto from = tiled();
  const Message ends{std::byte{7}, std::byte{9}};
  from.get()[1] = ends[0];
  from.get()[kBytes - 1] = ends[1];
  comm::Call call = world->open(1, kService, {});
  call.send({from.get(), kBytes});
  EXPECT_EQ(call.finish(), ends);
}

TEST_F(Conversation, ASenderCannotRunFarAheadOfItsReceiver) {
  const auto may_return = std::make_shared<std::promise<void>>();
  world->offer(comm::Service{1}, [=](auto&&... /*unused*/) {
    may_return->set_value();
    return Message{};
  });
  serve([=](auto&&... /*unused*/) {
    may_return->get_future().wait();
    return Message{};
  });
  const Message small = message_of(KiB);
  comm::Call call = world->open(next_rank(), kService, {});
  std::vector<comm::Pending> sends(1024);
  for (comm::Pending& send : sends) send = call.start_send(small);
  std::this_thread::sleep_for(std::chrono::milliseconds{30});
  EXPECT_FALSE(sends.back().test());
  world->call(next_rank(), comm::Service{1}, {});
  EXPECT_TRUE(fails([&] { sends.back().wait(); }, APSE_ERR_COMM, "is over"));
}

TEST_F(Conversation, MisuseIsAnErrorAndTheTargetLivesOn) {
  serve([](ByteView /*request*/, comm::Conversation& caller) {
    std::array<std::byte, 16> expected{};
    caller.receive(expected);
    return Message{};
  });
  const auto send = [&](std::size_t bytes) {
    comm::Call call = world->open(next_rank(), kService, {});
    call.send(message_of(bytes));
    call.finish();
  };
  EXPECT_TRUE(fails([&] { send(15); }, APSE_ERR_COMM, "shorter than expected"));
  EXPECT_TRUE(fails([&] { send(17); }, APSE_ERR_COMM, "longer than expected"));
  EXPECT_TRUE(fails([&] { world->call(0, comm::Service{9}, {}); }, APSE_ERR_COMM, "no service 9"));
  EXPECT_TRUE(fails([&] { world->call(99, kService, {}); }, APSE_ERR_INVALID, "no locale 99"));
  send(16);
}

/// Both ends pass `kSteps` messages each way, unless one gives up first.
struct Script {
  static constexpr int kSteps = 3;
  std::size_t bytes;
  int handler_fails_at;
  int caller_leaves_at;

  /// Returns false on reaching `last`, with operations under way.
  bool play(comm::Conversation& channel, int last) const {
    for (int step = 0; step < kSteps; ++step) {
      const Message out = message_of(bytes, static_cast<unsigned>(step));
      Message in(bytes);
      comm::Pending sending = channel.start_send(out);
      comm::Pending receiving = step == last - 1 ? comm::Pending{} : channel.start_receive(in);
      if (step == last) return false;
      if (step == last - 1) in = channel.receive();
      receiving.wait();
      sending.wait();
      EXPECT_TRUE(same(in, out));
    }
    return last != kSteps;
  }
};

TEST_F(Conversation, EitherEndMayGiveUpAtAnyPointWhileAllTalkToAll) {
  const auto running = std::make_shared<std::atomic<int>>(0);
  serve([=](ByteView request, comm::Conversation& caller) {
    ++*running;
    const std::shared_ptr<void> done{nullptr, [&](void* /*null*/) { --*running; }};
    const auto script = comm::unpack<Script>(request);
    if (!script.play(caller, script.handler_fails_at)) impl::fail(APSE_ERR_LIMIT, "as scripted");
    return comm::pack(script.bytes);
  });
  const auto talk = [&](unsigned seed) {
    std::mt19937 random{seed};
    const auto below = [&](int bound) { return static_cast<int>(random() >> 1U) % bound; };
    for (int round = 0; round < 30; ++round) {
      const Script script{kSizes[random() % 5] * 3, below(8), below(8)};
      const bool handler_fails = script.handler_fails_at <= Script::kSteps;
      comm::Call call = world->open(below(world->size()), kService, comm::pack(script));
      try {
        if (!script.play(call, script.caller_leaves_at)) continue;
        EXPECT_EQ(comm::unpack<std::size_t>(call.finish()), script.bytes);
        EXPECT_FALSE(handler_fails);
      } catch (const impl::Failure& failure) {
        EXPECT_TRUE(handler_fails);
        EXPECT_EQ(failure.status(), APSE_ERR_LIMIT);
        EXPECT_STREQ(failure.what(), "as scripted");
      }
    }
  };
  for (const bool buffers_nothing : {true, false}) {
    mpi_buffers_nothing = buffers_nothing;
    std::vector<std::jthread> threads;
    threads.reserve(3);
    for (int i = 0; i < 3; ++i) threads.emplace_back(talk, world->rank() * 3 + i);
  }
  world->barrier();
  EXPECT_EQ(*running, 0);
}

TEST_F(Conversation, AnEndlessHandlerStopsWhenAbandoned) {
  const auto stopped = std::make_shared<std::atomic<int>>(0);
  serve([=](ByteView request, comm::Conversation& caller) {
    const auto for_ever = [&] {
      while (true) request.empty() ? caller.send({}) : static_cast<void>(caller.receive());
    };
    if (fails(for_ever, APSE_ERR_COMM, "abandoned")) ++*stopped;
    return Message{};
  });
  world->open(next_rank(), kService, {}).receive();
  world->open(next_rank(), kService, comm::pack(1)).send({});
  world->barrier();
  EXPECT_EQ(*stopped, 2);
}

TEST_F(Conversation, HandlersCallOtherRanksAndBack) {
  serve([this](ByteView request, comm::Conversation& caller) {
    const int depth = comm::unpack<int>(request);
    if (depth == 0) return comm::pack(0);
    const int target = depth % 2 == 0 ? caller.peer() : next_rank();
    return comm::pack(depth +
                      comm::unpack<int>(world->call(target, kService, comm::pack(depth - 1))));
  });
  EXPECT_EQ(comm::unpack<int>(world->call(next_rank(), kService, comm::pack(20))), 210);
}

TEST_F(Conversation, BlockedHandlersStopNoOtherRequestAndWaitsYield) {
  constexpr int kCalls = 8;
  const auto arrived = std::make_shared<std::atomic<int>>(0);
  serve([=](auto&&... /*unused*/) {
    const int order = ++*arrived;
    while (*arrived <= kCalls) std::this_thread::sleep_for(std::chrono::milliseconds{1});
    return comm::pack(order);
  });
  // The call that frees the others is made only by the hook.
  std::optional<comm::Call> last;
  const auto yield = [&] {
    if (!last) last = world->open(next_rank(), kService, {});
    std::this_thread::yield();
  };
  std::vector<comm::Call> calls;
  calls.reserve(kCalls);
  for (int i = 0; i < kCalls; ++i) calls.push_back(world->open(next_rank(), kService, {}, yield));
  int sum = 0;
  for (comm::Call& call : calls) sum += comm::unpack<int>(call.finish());
  ASSERT_TRUE(last);
  EXPECT_EQ(sum + comm::unpack<int>(last->finish()), (kCalls + 1) * (kCalls + 2) / 2);
}

}  // namespace
}  // namespace apse::test
