// The ring of requests and their messages, with the test in the place of both kernel and proxy.
#include "runtime/dist/request_ring.hpp"

#include <cstring>

#include "runtime/task/current_task.hpp"
#include "tests/support/runtime_test.hpp"

namespace apse::test::ring {

using impl::distributed::RequestGroup;
using impl::distributed::RequestRing;
using impl::distributed::RequestRoute;

class RequestRings : public RuntimeTest {
 protected:
  static constexpr std::uint64_t kOrigin = 0xffff'f000;

  static RequestRing new_ring() { return {impl::current_task(), APSE_HOST, 16, nullptr}; }

  /// Enough for a batch that need not wait for the one before it.
  RequestRing::Batch& post(RequestRing& ring, std::uint8_t operation) const {
    for (std::uint32_t i = 0; i < 16 * KiB; ++i) {
      apse_request request{
          kOrigin + std::uint64_t{8} * i, 1, 0, i % 2, operation, 8, APSE_WORD_SIGNED, 0};
      apse_request_send(ring.queue(), &request);
    }
    return *ring.take(routes_);
  }

 private:
  std::vector<RequestRoute> routes_{{impl::distributed::ArrayId{}, 0, 5, kOrigin},
                                    {impl::distributed::ArrayId{}, 1, 2, kOrigin}};
};

TEST_F(RequestRings, AlikeRequestsTakeFourBytesEach) {
  RequestRing ring = new_ring();
  const RequestRing::Batch& batch = post(ring, APSE_REQUEST_ADD);
  ASSERT_EQ(batch.deliveries.size(), 2U);
  EXPECT_EQ(batch.deliveries[0].owner, 2);
  EXPECT_LT(batch.deliveries[0].groups.size(), 8 * KiB * 4 + 256);
  impl::comm::Unpacker in{batch.deliveries[0].groups};
  const RequestGroup group = RequestGroup::read(in);
  EXPECT_EQ(group.requests.offsets[1], 24U);
  EXPECT_EQ(group.requests.values[1], 1U);
}

TEST_F(RequestRings, HalvesThatDifferTravelForEachRequest) {
  RequestRing ring = new_ring();
  const std::vector<RequestRoute> routes{{impl::distributed::ArrayId{}, 0, 1, kOrigin}};
  const std::array<std::uint64_t, 3> values{7, 7 + (std::uint64_t{5} << 32U), 7};
  for (const std::uint64_t value : values) {
    apse_request request{kOrigin, value, 0, 0, APSE_REQUEST_ADD, 8, APSE_WORD_SIGNED, 0};
    apse_request_send(ring.queue(), &request);
  }
  impl::comm::Unpacker in{ring.take(routes)->groups};
  const auto found = RequestGroup::read(in).requests.values;
  EXPECT_EQ(found.low.each, nullptr);
  EXPECT_EQ((std::array{found[0], found[1], found[2]}), values);
}

TEST_F(RequestRings, ABatchOvertakesOnlyRequestsThatCommuteWithItsOwn) {
  RequestRing ring = new_ring();
  RequestRing::Batch& adds = post(ring, APSE_REQUEST_ADD);
  RequestRing::Batch& more_adds = post(ring, APSE_REQUEST_ADD);
  RequestRing::Batch& stores = post(ring, APSE_REQUEST_STORE);
  const RequestRing::Batch& more_stores = post(ring, APSE_REQUEST_STORE);
  EXPECT_TRUE(ring.may_send(more_adds));
  ring.finish(more_adds);
  EXPECT_FALSE(ring.may_send(stores));
  ring.finish(adds);
  EXPECT_TRUE(ring.may_send(stores));
  EXPECT_FALSE(ring.may_send(more_stores));
  ring.finish(stores);
  EXPECT_TRUE(ring.may_send(more_stores));
}

TEST_F(RequestRings, FieldsThatDisagreeWithTheCountAreRefused) {
  RequestRing ring = new_ring();
  impl::comm::Message message = post(ring, APSE_REQUEST_ADD).groups;
  for (const std::size_t count : {std::size_t{0}, 8 * KiB + 1, RequestGroup::kMost + 1}) {
    std::memcpy(&message[16], &count, sizeof count);
    impl::comm::Unpacker in{message};
    EXPECT_THROW(RequestGroup::read(in), impl::Failure);
  }
}

}  // namespace apse::test::ring
