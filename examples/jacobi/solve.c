/* The host code of the program in jacobi.h. Each construct is a function, so that what it began is
 * ended whether or not its body failed. */
#include "jacobi.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define BY_VALUE(variable) \
  { .data = &(variable), .bytes = sizeof(variable) }
#define TRY(call)                       \
  do {                                  \
    const apse_status tried = (call);   \
    if (tried != APSE_OK) return tried; \
  } while (0)

enum { TILE_WIDTH = 32, TILE_HEIGHT = 8 };

/* The program's variables. */
struct frame {
  struct jacobi_problem problem;
  struct jacobi_answer* answer;
  apse_kernel *heat_edge, *sweep;
  apse_ptr a, b;
};

/* Line 2. */
static apse_status declare_array(int64_t n, apse_ptr* array) {
  const double zero = 0;
  const size_t elements = (size_t)((n + 2) * (n + 2));
  TRY(apse_alloc(apse_here(), elements * sizeof zero, array));
  return apse_fill(*array, &zero, sizeof zero, elements);
}

/* Line 3. A kernel's pointer parameter takes the `addr` of an apse_ptr. */
static apse_status forall_on_edge(const struct frame* f) {
  const apse_arg args[] = {BY_VALUE(f->a.addr), BY_VALUE(f->b.addr), BY_VALUE(f->problem.n)};
  return apse_launch_over(f->heat_edge, (uint64_t)f->problem.n, args, COUNT(args));
}

/* Lines 5 to 11. The launch returns with the reduction's result, or with the halt. */
static apse_status forall_inside(const struct frame* f) {
  const uint32_t n = (uint32_t)f->problem.n;
  const apse_shape shape = {
      .grid = {(n + TILE_WIDTH - 1) / TILE_WIDTH, (n + TILE_HEIGHT - 1) / TILE_HEIGHT, 1},
      .block = {TILE_WIDTH, TILE_HEIGHT, 1},
      .shared_bytes = sizeof(double) * TILE_WIDTH * TILE_HEIGHT};
  const apse_reduction max = {.size = sizeof max, .type = APSE_TYPE_DOUBLE, .op = APSE_OP_MAX};
  const apse_arg args[] = {BY_VALUE(f->a.addr),
                           BY_VALUE(f->b.addr),
                           BY_VALUE(f->problem.n),
                           BY_VALUE(f->problem.weight),
                           {.kind = APSE_ARG_REDUCE,
                            .data = &f->answer->change,
                            .bytes = sizeof(double),
                            .detail = &max},
                           {.kind = APSE_ARG_HALT}};
  f->answer->change = 0;
  return apse_launch(f->sweep, &shape, args, COUNT(args));
}

/* Line 15. The slice is one transfer, and ordinary memory has its data on return. */
static apse_status assign_slice(const struct frame* f) {
  const int64_t n = f->problem.n;
  const int64_t counts[] = {n, n};
  const int64_t dense[] = {n, 1};
  const int64_t padded[] = {n + 2, 1};
  const apse_ptr plate = {{apse_here().locale, APSE_HOST}, (uintptr_t)f->answer->plate};
  const apse_ptr inside = {f->a.place, f->a.addr + (uint64_t)(n + 3) * sizeof(double)};
  return apse_copy_strided(plate, dense, inside, padded, counts, 2, sizeof(double));
}

/* Lines 2 to 15. */
static apse_status on_body(struct frame* f) {
  TRY(declare_array(f->problem.n, &f->a));
  TRY(declare_array(f->problem.n, &f->b));
  TRY(forall_on_edge(f));
  do {
    TRY(forall_inside(f));
    const apse_ptr old = f->a;
    f->a = f->b;
    f->b = old;
    f->answer->iterations += 1;
  } while (f->answer->change > f->problem.tolerance &&
           f->answer->iterations < f->problem.most_iterations);
  return assign_slice(f);
}

/* Lines 1 and 16. Freeing null is fine, and so is freeing what queued work still uses. */
static apse_status on_first_gpu(struct frame* f) {
  TRY(apse_enter((apse_place){apse_here().locale, 0}));
  const apse_status status = on_body(f);
  apse_free(f->a);
  apse_free(f->b);
  TRY(apse_leave());
  return status;
}

static apse_status run_with(apse_image* image, struct frame* f) {
  TRY(apse_image_find_kernel(image, "heat_edge", &f->heat_edge));
  TRY(apse_image_find_kernel(image, "sweep", &f->sweep));
  return on_first_gpu(f);
}

apse_status jacobi_solve(const struct jacobi_problem* problem, struct jacobi_answer* answer) {
  struct frame f = {.problem = *problem, .answer = answer};
  answer->iterations = 0;
  apse_image* image = NULL;
  TRY(jacobi_load_image(&image));
  const apse_status status = run_with(image, &f);
  TRY(apse_image_unload(image));
  return status;
}
