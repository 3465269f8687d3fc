// The start does things for a GPU that it does not for the CPU back end, whose sweep misses them.
#include <apse/init.h>

#include "runtime/process/lifecycle.hpp"
#include "tests/stand_in/driver/control.hpp"
#include "tests/support/runtime_test.hpp"
#include "tests/survival/saboteur.hpp"

namespace apse::test {
namespace {

/// Returns whether the start makes so many calls.
bool start_with_a_failure(std::uint64_t nth) {
  stand_in::reset({.finds_any_kernel = true});
  Probe probe;
  Saboteur saboteur{probe, Fault::once, /*is_on_cpu=*/false};
  impl::TestBed bed;
  bed.wrap_backend = [&](auto inner) { return probe.wrap(std::move(inner)); };
  saboteur.arm(nth);
  try {
    impl::start_runtime(APSE_CONFIG_INIT, bed);
    saboteur.disarm();
    EXPECT_OK(apse_finalize());
  } catch (const impl::Failure& failure) {
    EXPECT_NE(std::string{failure.what()}.find(kPlanted), std::string::npos) << failure.what();
  }
  EXPECT_EQ(probe.leaks(), std::vector<std::string>{});
  EXPECT_EQ(stand_in::leaks(), std::vector<std::string>{});
  return saboteur.has_struck();
}

TEST(FailedStart, LeavesNothingBehindWhicheverCallFails) {
  const ScopedVariable all_cards{"CUDA_VISIBLE_DEVICES", nullptr};
  std::uint64_t nth = 1;
  for (; start_with_a_failure(nth); ++nth) ASSERT_FALSE(HasFailure()) << "call " << nth;
  EXPECT_GT(nth, stand_in::kCards);
  EXPECT_EQ(stand_in::counts().urgent_streams, stand_in::kCards) << "the sweep missed the atomics";
}

}  // namespace
}  // namespace apse::test
