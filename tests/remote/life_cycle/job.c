/* Ways for a job to start and end. The argument names one. */
#define _GNU_SOURCE
#include <apse/apse.h>
#include <apse/interop/mpi.h>

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN(concurrency-mt-unsafe) */
static void expect(int holds, int line) {
  if (holds) return;
  (void)fprintf(stderr, "line %d fails; the last error is: %s\n", line, apse_last_error());
  exit(1);
}
#define EXPECT(condition) expect(condition, __LINE__)
#define OK(call) EXPECT((call) == APSE_OK)

/* The cases below end MPI by its other name, so this shows when Apse does. */
int MPI_Finalize(void) {
  puts("MPI ends");
  return PMPI_Finalize();
}

/* Returns the rank. */
static int start_mpi(int level) {
  int rank = 0;
  MPI_Init_thread(NULL, NULL, level, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

static void ask_next_locale(void) {
  apse_gpu_info info = APSE_GPU_INFO_INIT;
  OK(apse_get_gpu_info((apse_place){(apse_here().locale + 1) % apse_locale_count(), 0}, &info));
}

static void count(void) {
  int is_started = 0;
  OK(apse_init(NULL));
  MPI_Initialized(&is_started);
  printf("locales: %d, MPI is %s\n", apse_locale_count(), is_started ? "started" : "not started");
  OK(apse_finalize());
}

static void restart(void) {
  for (int round = 0; round < 3; ++round) {
    OK(apse_init(NULL));
    EXPECT(apse_locale_count() == 2);
    ask_next_locale();
    OK(apse_finalize());
  }
}

static void restart_alone(void) {
  OK(apse_init(NULL));
  const int locale = apse_here().locale;
  OK(apse_finalize());
  if (locale == 0) OK(apse_init(NULL));
}

static void inside(void) {
  int sum = start_mpi(MPI_THREAD_MULTIPLE) + 1;
  OK(apse_init(NULL));
  EXPECT(apse_here().locale == sum - 1);
  if (sum == 2) ask_next_locale(); /* Which sits in the application's barrier. */
  MPI_Barrier(MPI_COMM_WORLD);
  OK(apse_finalize());
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  EXPECT(sum == 3);
  PMPI_Finalize();
}

/* Open MPI aborts on any call after its end. */
static void mpi_ends_first(void) {
  const int rank = start_mpi(MPI_THREAD_MULTIPLE);
  OK(apse_init(NULL));
  if (rank == 1) ask_next_locale();
  PMPI_Finalize();
  EXPECT(apse_barrier() == APSE_ERR_STATE);
  OK(apse_fence());
  OK(apse_finalize());
  EXPECT(apse_init(NULL) == APSE_ERR_STATE);
}

/* Ranks 3, 2 and 1 become locales 0, 1 and 2. Rank 0 never starts Apse. */
static void adopt(void) {
  const int rank = start_mpi(MPI_THREAD_MULTIPLE);
  MPI_Comm members = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank == 0 ? MPI_UNDEFINED : 0, -rank, &members);
  apse_config config = APSE_CONFIG_INIT;
  apse_config_set_mpi_comm(&config, members);
  if (rank == 0) {
    EXPECT(apse_init(&config) == APSE_ERR_CONFIG);
  } else {
    OK(apse_init(&config));
    MPI_Comm_free(&members);
    EXPECT(apse_locale_count() == 3 && apse_here().locale == 3 - rank);
    ask_next_locale();
    OK(apse_finalize());
  }
  PMPI_Finalize();
}

static void funneled(void) {
  start_mpi(MPI_THREAD_FUNNELED);
  count();
}

static void exit_early(void) {
  OK(apse_init(NULL));
  if (apse_here().locale == 0) OK(apse_barrier());
}

static void die(void) {
  OK(apse_init(NULL));
  if (apse_here().locale == 1) (void)raise(SIGKILL);
  OK(apse_barrier());
}

static void one_core(void) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET((size_t)sched_getcpu(), &cores);
  EXPECT(sched_setaffinity(0, sizeof cores, &cores) == 0);
  restart();
}
/* NOLINTEND(concurrency-mt-unsafe) */

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } cases[] = {{"count", count},       {"restart", restart}, {"restart-alone", restart_alone},
               {"inside", inside},     {"adopt", adopt},     {"mpi-ends-first", mpi_ends_first},
               {"funneled", funneled}, {"exit", exit_early}, {"die", die},
               {"one-core", one_core}};
  for (size_t i = 0; argc == 2 && i < sizeof cases / sizeof *cases; ++i) {
    if (strcmp(argv[1], cases[i].name) != 0) continue;
    cases[i].run();
    return 0;
  }
  return 2;
}
