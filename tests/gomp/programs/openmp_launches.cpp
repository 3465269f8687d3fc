// What reaches the stand-in driver from OpenMP regions. It has 132 SMs, each with room for 32
// warps.
#include <cuda.h>
#include <omp.h>

#include "expect.h"
#include "tests/stand_in/driver/control.hpp"

#pragma omp declare target
short table[3];
#pragma omp end declare target

namespace {

constexpr std::uint64_t kStackBytes = 128 * 1024;

void expect_shape(unsigned teams, unsigned threads) {
  const stand_in::Launch launch = stand_in::last_launch();
  EXPECT_EQ(launch.grid[0], teams);
  EXPECT_EQ(launch.block[1], threads);
  EXPECT_EQ(launch.block[0] * launch.block[2] * launch.grid[1] * launch.grid[2], 32);
}

void run_with(int teams, int threads, int device = 0) {
#pragma omp target teams num_teams(teams) thread_limit(threads) device(device)
  table[0] = 1;
}

void the_kernel_gets_its_table_and_stacks(int device, int devices) {
  long value = 0;
#pragma omp target data map(value) device(device)
  {
    long* mapped = &value;
#pragma omp target data use_device_ptr(mapped) device(device)
    {
#pragma omp target map(value) device(device)
      value = static_cast<long>(omp_get_wtime());
      EXPECT_EQ(stand_in::last_launch().first_word, reinterpret_cast<std::uintptr_t>(mapped));
    }
  }
  expect_shape(1, 8);
  const stand_in::Launch launch = stand_in::last_launch();
  EXPECT_EQ(launch.card, device * stand_in::kCards / devices);
  EXPECT_EQ(launch.is_on_default_stream, devices == stand_in::kCards);
  EXPECT_EQ(launch.arguments.size(), 3);
  EXPECT_EQ(stand_in::card_at(launch.arguments[1] + 8 * kStackBytes - 1), launch.card);
  EXPECT_EQ(launch.arguments[2], kStackBytes);
  EXPECT_EQ(stand_in::links().size(), device + 1);
  EXPECT_EQ(stand_in::links().back() > 10, true);
}

void clauses_decide_the_shape_within_the_devices_limits() {
#pragma omp target teams num_teams(7) thread_limit(3)
  table[0] = 1;
  expect_shape(7, 3);
  run_with(5, 2);
  expect_shape(5, 2);
  run_with(100'000, 1000);
  expect_shape(132, 32);
  // The pool's limit of 600 MiB now leaves room for a quarter of those stacks.
  void* const ballast = omp_target_alloc(400 << 20, 0);
  run_with(100'000, 1000);
  expect_shape(33, 32);
  omp_target_free(ballast, 0);
}

void a_region_with_no_clause_fills_the_device() {
#pragma omp target teams
  table[0] = 1;
  expect_shape(528, 8);
}

void memory_from_the_driver_can_be_copied() {
  CUcontext context{};
  CUdeviceptr foreign = 0;
  cuDevicePrimaryCtxRetain(&context, 0);
  cuCtxPushCurrent(context);
  EXPECT_EQ(cuMemAlloc(&foreign, 8), CUDA_SUCCESS);
  void* const address = reinterpret_cast<void*>(foreign);
  const long sent = 42;
  long back = 0;
  const int host = omp_get_initial_device();
  EXPECT_EQ(omp_target_memcpy(address, &sent, 8, 0, 0, 0, host), 0);
  EXPECT_EQ(omp_target_memcpy(&back, address, 8, 0, 0, host, 0), 0);
  EXPECT_EQ(back, 42);
  EXPECT_EQ(omp_target_memcpy(&back, &sent, 8, 0, 0, 0, host) != 0, true);
  cuMemFree(foreign);
  cuDevicePrimaryCtxRelease(0);
}

}  // namespace

int main() {
  const int devices = omp_get_num_devices();
  EXPECT_EQ(devices, atoi(getenv("APSE_SUBLOCALES")));
  for (int device = 0; device < devices; ++device) {
    the_kernel_gets_its_table_and_stacks(device, devices);
    table[2] = static_cast<short>(device);
#pragma omp target update to(table) device(device)
  }
  for (int device = 0; device < devices; ++device) {
#pragma omp target update from(table) device(device)
    EXPECT_EQ(table[2], device);
  }
  memory_from_the_driver_can_be_copied();
  if (devices > stand_in::kCards) return 0;
  clauses_decide_the_shape_within_the_devices_limits();
  a_region_with_no_clause_fills_the_device();
}
