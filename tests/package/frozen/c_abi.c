/* FROZEN: never edit this file. It stands for programs written against Apse 0.1, so if it stops
 * building or running, mend Apse. New interfaces get a new file. */
#include <apse/apse.h>
#include <string.h>

#include "expect.h"

static const apse_place host = {0, APSE_HOST};
static const apse_place gpu = {0, 1};

static apse_ptr numbers(void) {
  const int64_t four[] = {4, 1, 3, 2};
  apse_ptr block;
  OK(apse_alloc(gpu, sizeof four, &block));
  OK(apse_put(block, four, sizeof four));
  return block;
}

static int holds(apse_ptr block, int64_t a, int64_t b, int64_t c, int64_t d) {
  int64_t got[4];
  OK(apse_get(got, block, sizeof got));
  return got[0] == a && got[1] == b && got[2] == c && got[3] == d;
}

static void machine(void) {
  apse_config config = APSE_CONFIG_INIT;
  apse_gpu_info info = APSE_GPU_INFO_INIT;
  apse_loop_site site = APSE_LOOP_SITE_INIT;
  OK(apse_get_config(&config));
  OK(apse_get_gpu_info(gpu, &info));
  OK(apse_get_loop_site(&site));
  EXPECT(config.device_limit == 64 << 20 && info.compute_units > 0 && site.is_cpu == 1);
  EXPECT(apse_locale_count() == 1 && apse_gpu_count(0) == 2 && apse_peer_access(gpu, gpu) >= 0);
  EXPECT(strcmp(apse_backend_name(apse_active_backend()), "cpu") == 0);
  EXPECT(apse_backend_built(APSE_BACKEND_CPU) == 1 && apse_backend_fell_back() == 0);
  EXPECT(apse_driver_version() == 0 && strcmp(apse_version(), APSE_VERSION_STRING) == 0);
}

static void memory(void) {
  apse_alloc_options options = APSE_ALLOC_OPTIONS_INIT;
  apse_pool_stats stats = APSE_POOL_STATS_INIT;
  apse_ptr block, found;
  options.alignment = 4096;
  OK(apse_pool_reserve(host, 1 << 20));
  OK(apse_alloc_with(host, 100, &options, &block));
  OK(apse_find_block((char*)(uintptr_t)block.addr + 7, &found, NULL));
  OK(apse_host_access((void*)(uintptr_t)block.addr, 100, APSE_READ | APSE_WRITE));
  OK(apse_get_pool_stats(host, &stats));
  EXPECT(block.addr % 4096 == 0 && found.addr == block.addr && stats.live_blocks == 1);
  OK(apse_free(block));
  OK(apse_pool_trim(host, 0));
  EXPECT(apse_alloc(gpu, 65 << 20, &block) == APSE_ERR_NO_MEMORY);
  EXPECT(strcmp(apse_status_name(APSE_ERR_NO_MEMORY), "APSE_ERR_NO_MEMORY") == 0);
}

static void transfers(void) {
  const apse_ptr from = numbers(), to = numbers();
  const int64_t nine = 9, one = 1, two = 2;
  apse_event event;
  apse_counters counters = APSE_COUNTERS_INIT;
  OK(apse_fill(to, &nine, sizeof nine, 4));
  OK(apse_copy_strided(to, &two, from, &one, &two, 1, sizeof(int64_t)));
  EXPECT(holds(to, 4, 9, 1, 9));
  OK(apse_copy_async(to, from, 32, &event));
  OK(apse_event_wait(event));
  EXPECT(holds(to, 4, 1, 3, 2));
  OK(apse_get_counters(gpu, &counters));
  EXPECT(counters.routes[APSE_ROUTE_WITHIN_GPU].copies == 2);
  OK(apse_free(from));
  OK(apse_free(to));
}

static void computing(void) {
  const apse_ptr block = numbers();
  int64_t value = 0, index = 0;
  const int64_t five = 5, six = 6;
  OK(apse_reduce(APSE_OP_MIN, APSE_TYPE_INT64, block, 4, &value, &index));
  EXPECT(value == 1 && index == 1);
  OK(apse_sort(APSE_TYPE_INT64, block, block, 4, APSE_SORT_ASCENDING));
  OK(apse_scan(APSE_OP_SUM, APSE_TYPE_INT64, block, block, 4, APSE_SCAN_INCLUSIVE));
  OK(apse_atomic_fetch(APSE_ATOMIC_ADD, APSE_TYPE_INT64, block, &five, &value));
  OK(apse_wait_until(APSE_TYPE_INT64, block, APSE_EQUAL, &six, NULL));
  OK(apse_all_reduce(APSE_OP_SUM, APSE_TYPE_INT64, block, block, 4));
  OK(apse_broadcast(block, 32, 0));
  OK(apse_barrier());
  EXPECT(value == 1 && holds(block, 6, 3, 6, 10));
  OK(apse_free(block));
}

static void doubles(const apse_block* block, void* const* args) {
  (*(int64_t**)args[0])[block->index[0]] *= 2;
}

static void halts(const apse_block* block, void* const* args) {
  **(uint64_t**)args[0] = APSE_HALT_WORD(7, block->shape.grid[0]);
}

static apse_status launch(apse_host_entry entry, uint32_t blocks, apse_arg arg) {
  apse_kernel_info info = APSE_KERNEL_INFO_INIT;
  const apse_shape shape = {{blocks, 1, 1}, {1, 1, 1}, 0};
  apse_kernel* kernel;
  info.name = "frozen";
  info.host_entry = entry;
  OK(apse_kernel_create(&info, &kernel));
  OK(apse_launch(kernel, &shape, &arg, 1));
  return apse_kernel_destroy(kernel);
}

static apse_status double_all(void* block) {
  return launch(doubles, 4,
                (apse_arg){.data = &((apse_ptr*)block)->addr, .bytes = 8, .kind = APSE_ARG_VALUE});
}

static void kernels(void) {
  apse_ptr block = numbers();
  apse_graph* graph;
  apse_image* image;
  void* stream;
  int32_t code = 0, line = 0;
  OK(apse_graph_create(&graph));
  OK(apse_graph_record(graph, gpu, double_all, &block));
  OK(apse_graph_replay(graph));
  OK(apse_graph_replay(graph));
  EXPECT(holds(block, 16, 4, 12, 8));
  OK(apse_graph_destroy(graph));
  OK(apse_free(block));

  OK(apse_enter(gpu));
  OK(launch(halts, 1, (apse_arg){.kind = APSE_ARG_HALT}));
  EXPECT(apse_leave() == APSE_ERR_HALT);
  OK(apse_last_halt(&code, &line));
  EXPECT(code == 7 && line == 1);

  EXPECT(apse_image_load("junk", "junk", 4, &image) == APSE_ERR_INVALID);
  OK(apse_get_stream(gpu, &stream));
  OK(apse_release_stream(gpu));
}

static apse_status fail_if_odd(void* message, int64_t index) {
  return index % 2 == 1 ? apse_set_error(APSE_ERR_USER, message) : APSE_OK;
}

static apse_status where_am_i(const void* args, size_t bytes, apse_bytes* result) {
  const apse_place here = apse_here();
  EXPECT(bytes == 3 && strcmp(args, "hi") == 0);
  *result = (apse_bytes){malloc(sizeof here), sizeof here};
  memcpy(result->data, &here, sizeof here);
  return APSE_OK;
}

static void note_status(void* where, apse_status status) { *(apse_status*)where = status; }

static void tasks(apse_function function, apse_status* continued) {
  apse_task_error error = APSE_TASK_ERROR_INIT;
  apse_bytes result;
  apse_event event;
  apse_task* task;
  EXPECT(apse_coforall(4, fail_if_odd, "odd") == APSE_ERR_USER && apse_task_error_count() == 2);
  OK(apse_get_task_error(1, &error));
  EXPECT(error.index == 3 && strstr(error.message, "odd") != NULL);

  OK(apse_on(gpu, function, "hi", 3, &result));
  EXPECT(((apse_place*)result.data)->sublocale == gpu.sublocale);
  free(result.data);

  OK(apse_range_begin("branch", __FILE__, __LINE__));
  OK(apse_branch_begin(gpu));
  OK(apse_branch_end(&event));
  OK(apse_range_end());
  OK(apse_when_done(event, note_status, continued));
  OK(apse_fence());

  OK(apse_task_create(NULL, &task));
  OK(apse_task_attach(task));
  EXPECT(apse_task_attached() == task);
  apse_task_detach();
  OK(apse_task_destroy(task));
}

int main(void) {
  apse_config config = APSE_CONFIG_INIT;
  apse_function function;
  apse_status continued = APSE_ERR_STATE;
  config.backend = APSE_BACKEND_CPU;
  config.sublocales = 2;
  config.device_limit = 64 << 20;
  config.check = APSE_OFF;
  OK(apse_function_register("where_am_i", where_am_i, &function));
  OK(apse_init(&config));
  machine();
  memory();
  transfers();
  computing();
  kernels();
  tasks(function, &continued);
  OK(apse_finalize());
  OK(continued);
  return 0;
}
