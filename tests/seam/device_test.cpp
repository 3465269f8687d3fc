// What a back end promises of its devices, and the runtime's suite cannot see.
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/seam/seam_test.hpp"
#include "tests/support/kernels.hpp"

namespace apse::test {
namespace {

using Devices = SeamTest;

TEST_F(Devices, PartsOfOneCardAreEqualAndFitInIt) {
  if (backend->cards().size() > 1) GTEST_SKIP() << "each GPU has a card of its own";
  const int units = backend->cards().front().compute_units;
  EXPECT_EQ(granted_units[0], granted_units[1]);
  EXPECT_LE(granted_units[0], units / 2);
  EXPECT_GT(granted_units[0], units / 4);
}

TEST_F(Devices, PinnedMemoryOfANodeIsUsableAndLeavesTheThreadsPolicyAlone) {
  const auto policy = [] {
    int mode = -1;
    syscall(SYS_get_mempolicy, &mode, nullptr, 0UL, nullptr, 0UL);
    return mode;
  };
  const int before = policy();
  const Address words = allocate({Space::Kind::pinned, 0}, 2 * sizeof(std::int64_t));
  EXPECT_EQ(policy(), before);

  auto* const first = reinterpret_cast<std::int64_t*>(words);
  first[0] = first[1] = 1;
  const impl::gpu::Module module = load_test_image();
  for (int gpu = 0; gpu < kGpus; ++gpu) add_amount(gpu, module, words, 2, 10);
  EXPECT_EQ(Words(first, first + 2), Words(2, 21));
}

TEST_F(Devices, RunningOutOfMemoryLeavesNoErrorForTheApplication) {
  if (backend->kind() == APSE_BACKEND_CPU) GTEST_SKIP() << "the kernel may promise any amount";
  const std::size_t too_much = 4 * backend->cards().front().memory_bytes;
  EXPECT_EQ(status_of([&] { allocate(device(0), too_much); }), APSE_ERR_NO_MEMORY);
  EXPECT_EQ(applications_last_driver_error(), 0);
}

}  // namespace
}  // namespace apse::test
