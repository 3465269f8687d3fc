/* The program of loop.cpp against the C ABI, much as a compiler would emit it. */
#include <apse/apse.h>

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { ROUNDS = 40000, ELEMENTS = 10000, BYTES = ELEMENTS * sizeof(int64_t) };

/* Clean-up runs whether or not the work failed, and the earlier failure is the one to return. */
static apse_status first_failure(apse_status earlier, apse_status later) {
  return earlier != APSE_OK ? earlier : later;
}

static apse_status expect_threes(apse_ptr a_d) {
  int64_t back[ELEMENTS];
  const apse_status status = apse_get(back, a_d, BYTES);
  for (int i = 0; status == APSE_OK && i < ELEMENTS; ++i) {
    if (back[i] != 3) return apse_set_error(APSE_ERR_USER, "wrong data on the GPU");
  }
  return status;
}

static apse_status copy_here(apse_ptr a, bool check) {
  apse_ptr a_d;
  apse_status status = apse_alloc(apse_here(), BYTES, &a_d);
  if (status != APSE_OK) return status;
  status = apse_copy(a_d, a, BYTES);
  if (status == APSE_OK && check) status = expect_threes(a_d);
  return first_failure(status, apse_free(a_d)); /* Safe while the copy is still queued. */
}

static apse_status run_round(apse_place gpu, bool check) {
  apse_ptr a;
  apse_status status = apse_alloc(apse_here(), BYTES, &a); /* On a host: page-locked. */
  if (status != APSE_OK) return status;
  int64_t* const elements = (int64_t*)(uintptr_t)a.addr;
  for (int i = 0; i < ELEMENTS; ++i) elements[i] = 3;

  status = apse_enter(gpu);
  if (status == APSE_OK) {
    status = copy_here(a, check);
    status = first_failure(status, apse_leave()); /* Waits for this task's copy alone. */
  }
  return first_failure(status, apse_free(a));
}

static apse_status run_task(void* rounds_each, int64_t index) {
  const apse_place gpu = {apse_here().locale, (int32_t)index};
  apse_status status = apse_work_for(gpu);
  for (int32_t left = *(const int32_t*)rounds_each; status == APSE_OK && left > 0; --left) {
    status = run_round(gpu, left == 1);
  }
  return status;
}

static apse_status run_loop(void) {
  const int32_t gpus = apse_gpu_count(apse_here().locale);
  int32_t rounds_each = ROUNDS / gpus;
  const apse_status status = apse_coforall(gpus, run_task, &rounds_each);
  if (status == APSE_OK)
    printf("%" PRId32 " GPU(s) ran %" PRId32 " rounds each\n", gpus, rounds_each);
  return status;
}

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    if (strcmp(argv[i], "--help") != 0 && strcmp(argv[i], "-h") != 0) {
      fprintf(stderr, "%s: unexpected argument %s; try --help\n", argv[0], argv[i]);
      return 2;
    }
  }
  if (argc > 1) {
    printf("Allocates, copies and frees in a loop, on every GPU at once.\nUsage: %s\n", argv[0]);
    return 0;
  }

  apse_status status = apse_init(NULL);
  if (status == APSE_OK) {
    status = run_loop();
    status = first_failure(status, apse_finalize());
  }
  if (status == APSE_OK) return 0;
  fprintf(stderr, "%s: %s\n", argv[0], apse_last_error());
  return status == APSE_ERR_CONFIG ? 2 : 1;
}
