#include <atomic>
#include <memory>

#include "tests/remote/remote_test.hpp"

namespace apse::test {
namespace {

using Collective = WorldTest;

TEST_F(Collective, NobodyLeavesABarrierBeforeAllHaveCome) {
  const auto arrivals = std::make_shared<std::atomic<int>>(0);
  serve([=](comm::ByteView request, auto& /*caller*/) {
    return comm::pack(*arrivals += comm::unpack<int>(request));
  });
  for (int round = 1; round <= 20; ++round) {
    world->call(0, kService, comm::pack(1));
    world->barrier();
    EXPECT_GE(comm::unpack<int>(world->call(0, kService, comm::pack(0))), round * world->size());
  }
}

TEST_F(Collective, BarrierFailsIfAnotherRankIsClosing) {
  if (world->rank() > 0) {
    EXPECT_TRUE(fails([&] { world->barrier(); }, APSE_ERR_COMM, "locale 0 is finalizing"));
  }
  world->close();
  EXPECT_TRUE(fails([&] { world->barrier(); }, APSE_ERR_STATE, "finalized"));
}

TEST_F(Collective, BroadcastsAndGathersAnySize) {
  for (const std::size_t bytes : {std::size_t{0}, std::size_t{3}, 200 * KiB + 1}) {
    const auto of_rank = [&](int rank) { return pattern(bytes, static_cast<unsigned>(rank)); };
    const int root = world->size() - 1;
    Bytes own = of_rank(world->rank());
    Bytes expected;
    for (int rank = 0; rank <= root; ++rank) {
      for (const std::uint8_t byte : of_rank(rank)) expected.push_back(byte);
    }
    Bytes all(expected.size());
    world->all_gather(std::as_bytes(std::span{own}), std::as_writable_bytes(std::span{all}));
    EXPECT_TRUE(all == expected) << bytes;

    world->broadcast(std::as_writable_bytes(std::span{own}), root);
    EXPECT_TRUE(own == of_rank(root)) << bytes;
  }
}

TEST_F(Collective, AllLearnOfTheFirstFailure) {
  EXPECT_FALSE(world->first_failure(std::nullopt));
  const int first = world->size() / 2;
  std::optional<impl::Failure> own;
  if (world->rank() >= first) own.emplace(APSE_ERR_LIMIT, fmt::format("rank {}", world->rank()));
  const std::optional<impl::Failure> failure = world->first_failure(own);
  ASSERT_TRUE(failure);
  EXPECT_EQ(failure->status(), APSE_ERR_LIMIT);
  EXPECT_EQ(failure->what(), fmt::format("on locale {0}: rank {0}", first));
}

TEST_F(Collective, RanksOfOneMachineShareANode) {
  for (int rank = 0; rank < world->size(); ++rank) EXPECT_TRUE(world->shares_node(rank));
  EXPECT_EQ(world->local_job().rank, world->rank());
  EXPECT_EQ(world->local_job().size, world->size());
}

TEST(Packing, ReturnsWhatWasPutAndNoMore) {
  const comm::Message message = comm::Packer{}.put(apse_place{3, 4}).put_text("text").take();
  comm::Unpacker fields{message};
  EXPECT_EQ(fields.get<apse_place>().sublocale, 4);
  EXPECT_EQ(fields.get_text(), "text");
  EXPECT_TRUE(fails([&] { fields.get<char>(); }, APSE_ERR_COMM, "ends early"));
  const comm::Message only_a_length = comm::pack(~std::uint64_t{0});
  EXPECT_TRUE(fails([&] { comm::Unpacker{only_a_length}.get_bytes(); }, APSE_ERR_COMM, "0 are"));
}

}  // namespace
}  // namespace apse::test
