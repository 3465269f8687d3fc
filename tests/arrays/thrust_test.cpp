// Thrust on a task's stream and pool.
#include <thrust/device_vector.h>
#include <thrust/scan.h>
#include <thrust/sequence.h>

#include <apse/interop/borrowed.hpp>
#include <apse/interop/thrust.hpp>

#include "tests/arrays/contents.hpp"
#include "tests/support/runtime_test.hpp"

namespace apse::test {

using Thrust = RuntimeTest;

TEST_F(Thrust, NeedsATaskOnACudaGpu) {
  EXPECT_TRUE(throws([] { static_cast<void>(thrust_policy()); }, APSE_ERR_UNSUPPORTED, {"host"}));
}

TEST_F(Thrust, RunsInTaskOrderWithMemoryFromThePool) {
  if (runs_on_cpu()) GTEST_SKIP() << "needs a CUDA GPU";
  constexpr std::int64_t size = 1'000'000;
  array<std::int64_t> sums(size);
  on(gpu(1), [&] {
    thrust::device_vector<std::int64_t, thrust_allocator<std::int64_t>> vector(size);
    EXPECT_EQ(pool_stats(here()).live_blocks, 1U);
    const borrowed elements{here(), vector.data().get(), range{size}};
    elements.fill(2);
    thrust::inclusive_scan(thrust_policy(), vector.begin(), vector.end(), vector.begin());
    sums = elements;
  });
  EXPECT_EQ(sums[size - 1], 2 * size);
  EXPECT_EQ(pool_stats(gpu(1)).live_blocks, 0U);
}

TEST_F(Thrust, MemoryFromCudaMallocCanBeBorrowed) {
  if (runs_on_cpu()) GTEST_SKIP() << "needs a CUDA GPU";
  std::int64_t* memory = nullptr;
  ASSERT_EQ(cudaMalloc(&memory, 3 * sizeof(std::int64_t)), cudaSuccess);
  {
    const borrowed elements{gpu(0), memory, range{3}};
    on(gpu(0), [&] { thrust::sequence(thrust_policy(), memory, memory + 3, 4); });
    EXPECT_EQ(contents(elements), (Numbers{4, 5, 6}));
  }
  EXPECT_EQ(cudaFree(memory), cudaSuccess);
}

}  // namespace apse::test
