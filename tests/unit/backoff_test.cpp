// When a thread that runs fibers may sleep.
#include <gtest/gtest.h>

#include "comm/backoff.hpp"

namespace apse::test {
namespace {

using impl::comm::Backoff;
using impl::comm::has_had_eager_wait;

TEST(Backoff, AWaitThatEndsAtOnceKeepsItsSchedulerAwake) {
  const impl::Yield none;
  const impl::Yield yield = [] {};
  static_cast<void>(has_had_eager_wait());
  const Backoff of_a_thread{none};
  EXPECT_FALSE(has_had_eager_wait());
  const Backoff of_a_fiber{yield};
  EXPECT_TRUE(has_had_eager_wait());
  EXPECT_FALSE(has_had_eager_wait());
}

}  // namespace
}  // namespace apse::test
