/* OpenMP in C. With an argument it does one thing that its test looks for in the output. */
#include <omp.h>
#include <string.h>

#include "expect.h"

enum { kCount = 10000, kThreads = 4 };

#pragma omp declare target
int tally = 5;
#pragma omp end declare target
long linked[3] = {1, 2, 3};
#pragma omp declare target link(linked)

static void round_trip(int device, long start) {
  long a[kCount];
  for (int i = 0; i < kCount; ++i) a[i] = start;
#pragma omp target teams distribute parallel for simd map(tofrom : a) device(device)
  for (int i = 0; i < kCount; ++i) a[i] += i;
  for (int i = 0; i < kCount; ++i) EXPECT_EQ(a[i], start + i);
}

static void a_warm_round_trip_is_one_launch_and_no_driver_allocation(int device) {
  for (int round = 0; round < 2; ++round) round_trip(device, round);
  const apse_counters before = counters_of(device);
  const apse_pool_stats pool = pool_of(device);
  for (int round = 0; round < 10; ++round) round_trip(device, round);
  const apse_counters after = counters_of(device);
  EXPECT_EQ(after.launches - before.launches, 10);
  EXPECT_EQ(after.routes[APSE_ROUTE_STAGED_DOWNLOAD].bytes -
                before.routes[APSE_ROUTE_STAGED_DOWNLOAD].bytes,
            10 * kCount * sizeof(long));
  EXPECT_EQ(pool_of(device).driver_allocations, pool.driver_allocations);
  EXPECT_EQ(pool_of(device).live_blocks, 0);
}

static void each_device_has_its_own_variables(int devices) {
  for (int device = 0; device < devices; ++device) {
#pragma omp target device(device) map(tofrom : linked)
    {
      tally += 10 * (omp_get_device_num() + 1);
      ++linked[2];
    }
  }
  EXPECT_EQ(tally, 5);
  EXPECT_EQ(linked[2], 3 + devices);
  for (int device = 0; device < devices; ++device) {
#pragma omp target update from(tally) device(device)
    EXPECT_EQ(tally, 5 + 10 * (device + 1));
  }
}

static void an_upload_needs_no_wait_for_other_threads_to_see_it(int device) {
  long shared = 0;
#pragma omp target data map(alloc : shared) device(device)
#pragma omp parallel num_threads(kThreads)
  for (long round = 1; round <= 50; ++round) {
    if (omp_get_thread_num() == round % kThreads) {
      const uint64_t waits = counters_of(device).waits;
      shared = round;
#pragma omp target update to(shared) device(device)
      EXPECT_EQ(counters_of(device).waits, waits);
    }
#pragma omp barrier
    long seen = 0;
#pragma omp target map(alloc : shared) map(from : seen) device(device)
    seen = shared;
    EXPECT_EQ(seen, round);
#pragma omp barrier
  }
}

static void nowait_regions_keep_their_dependences(int devices) {
  long digits = 0;
#pragma omp parallel num_threads(kThreads)
#pragma omp single
  for (int digit = 1; digit <= 8; ++digit) {
#pragma omp target nowait depend(inout : digits) map(tofrom : digits) device(digit % devices)
    digits = 10 * digits + digit;
  }
  EXPECT_EQ(digits, 12345678);
}

/* GCC copies such a scalar back from a temporary before the taskwait. */
static void a_nowait_region_returns_an_implicitly_mapped_scalar(void) {
  int scalar = 0;
#pragma omp target nowait defaultmap(tofrom : scalar)
  scalar = 5;
#pragma omp taskwait
  EXPECT_EQ(scalar, 5);
}

static void the_memory_routines_work(int device) {
  const int host = omp_get_initial_device();
  int sent[4] = {1, 2, 3, 4};
  int back[4] = {0};
  int* const first = omp_target_alloc(sizeof sent, device);
  int* const second = omp_target_alloc(sizeof sent, device);
  EXPECT_EQ(omp_target_memcpy(first, sent, sizeof sent, 0, 0, device, host), 0);
  EXPECT_EQ(omp_target_memcpy(second, first, sizeof sent, 0, 0, device, device), 0);
  omp_target_free(first, device);
#pragma omp target is_device_ptr(second) device(device)
  second[3] *= 10;
  EXPECT_EQ(omp_target_associate_ptr(back, second, sizeof back, 0, device), 0);
#pragma omp target update from(back) device(device)
  EXPECT_EQ(back[0] + back[3], 41);
  EXPECT_EQ(omp_target_disassociate_ptr(back, device), 0);
  omp_target_free(second, device);
  EXPECT_EQ(pool_of(device).live_blocks, 0);
}

/* Their records outgrow a block's shared memory, so some are there and some on the heap. */
static void teams_of_changing_sizes_nest_and_run_tasks(int device) {
  long wrong = 0;
#pragma omp target teams num_teams(40) thread_limit(32) reduction(+ : wrong) device(device)
  for (int round = 0; round < 12; ++round) {
    int threads = 0;
    int inner = 0;
    int tasks = 0;
#pragma omp parallel num_threads(round % 3 == 0 ? 32 : round)
    {
#pragma omp single
      threads = omp_get_num_threads();
#pragma omp parallel num_threads(1)
#pragma omp atomic
      ++inner;
#pragma omp task
#pragma omp atomic seq_cst
      ++tasks;
    }
    wrong += threads == 0 || inner != threads || tasks != threads;
  }
  EXPECT_EQ(wrong, 0);
}

static void a_barrier_shows_each_thread_the_writes_of_the_others(int device) {
  enum { kTeams = 200, kMost = 8 };
  int slots[kTeams][kMost] = {{0}};
  int stale = 0;
#pragma omp target teams num_teams(kTeams) map(to : slots) reduction(+ : stale) device(device)
#pragma omp parallel num_threads(kMost) reduction(+ : stale)
  for (int round = 1; round <= 10; ++round) {
    int* const own = slots[omp_get_team_num()];
    own[omp_get_thread_num()] = round;
#pragma omp barrier
    for (int other = 0; other < omp_get_num_threads(); ++other) stale += own[other] != round;
#pragma omp barrier
  }
  EXPECT_EQ(stale, 0);
}

static void print_or_abort(int aborts) {
  printf("%d device(s)\n", omp_get_num_devices());
#pragma omp target
  {
    if (aborts) abort();
    printf("on the %s\n", omp_is_initial_device() ? "host" : "device");
  }
  puts("after the region");
}

int main(int count, char** arguments) {
  if (count > 1) {
    print_or_abort(strcmp(arguments[1], "abort") == 0);
    return 0;
  }
  const int devices = omp_get_num_devices();
  EXPECT_EQ(devices, atoi(getenv("APSE_SUBLOCALES")));
  each_device_has_its_own_variables(devices);
  for (int device = 0; device < devices; ++device) {
    a_warm_round_trip_is_one_launch_and_no_driver_allocation(device);
    the_memory_routines_work(device);
  }
  an_upload_needs_no_wait_for_other_threads_to_see_it(devices - 1);
  teams_of_changing_sizes_nest_and_run_tasks(devices - 1);
  a_barrier_shows_each_thread_the_writes_of_the_others(devices - 1);
  nowait_regions_keep_their_dependences(devices);
  a_nowait_region_returns_an_implicitly_mapped_scalar();
#pragma omp parallel for num_threads(kThreads)
  for (int round = 0; round < 40; ++round) round_trip(round % devices, round);
  return 0;
}
