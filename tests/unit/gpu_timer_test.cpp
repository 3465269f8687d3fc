// The timer of a trace, on queues whose driver may refuse a query.
#include "runtime/trace/gpu_timer.hpp"

#include <gtest/gtest.h>

#include <string>

#include "base/failure.hpp"
#include "gpu/cpu/queue_ordering.hpp"

namespace apse::impl {
namespace {

class RefusingOrdering final : public gpu::cpu::QueueOrdering<gpu::Ordering> {
 public:
  RefusingOrdering() : QueueOrdering{[] {}} {}

  bool event_done(gpu::Event event) override {
    if (event.handle == refused.handle) fail(APSE_ERR_BACKEND, "the query is refused");
    wait_event(event);
    return true;
  }

  gpu::Event refused;
};

TEST(GpuTimer, GoesOnAfterAQueryFailsBetweenTwoStreams) {
  RefusingOrdering ordering;
  const gpu::Stream stream = ordering.create_stream(0, "timed");
  // With some of these counts, the first stream's queue ends where a block of its memory does.
  for (std::size_t count = 1; count <= 64; ++count) {
    GpuTimer timer{ordering, 0};
    for (std::size_t k = 0; k < count; ++k)
      timer.add({1, timer.mark(stream), timer.mark(stream), {}, "1"});
    const gpu::Event start = timer.mark(stream);
    ordering.refused = timer.mark(stream);
    timer.add({2, start, ordering.refused, {}, "2"});

    std::string reported;
    const auto report = [&](const GpuTimer::Operation& done, auto... /*times*/) {
      reported += done.label;
    };
    EXPECT_THROW(timer.collect(report), Failure);
    ordering.refused = {};
    EXPECT_TRUE(timer.collect(report));
    EXPECT_EQ(reported, std::string(count, '1') + '2');
  }
}

}  // namespace
}  // namespace apse::impl
