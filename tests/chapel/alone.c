/* A C program with no image, which takes all of the rest of Chapel's runtime from the defaults. */
#include <apse/chapel.h>

#include <stdio.h>
#include <string.h>

enum { kLine = 7, kFile = 3, kCount = 10000 };

static bool sums_on(c_sublocid_t gpu) {
  const size_t bytes = kCount * sizeof(int64_t);
  int64_t* const host = chpl_mem_alloc(bytes, 0, kLine, kFile);
  for (int i = 0; i < kCount; ++i) host[i] = i;

  chpl_task_setSubloc(gpu);
  void* const device = chpl_gpu_mem_array_alloc(bytes, 0, kLine, kFile);
  chpl_gpu_memcpy(gpu, device, c_sublocid_none, host, bytes, 0, kLine, kFile);
  int64_t sum = 0;
  chpl_gpu_sum_reduce_int64_t(device, kCount, &sum, NULL);
  chpl_gpu_mem_free(device, kLine, kFile);
  chpl_task_setSubloc(c_sublocid_none);

  chpl_mem_free(host, kLine, kFile);
  return sum == (int64_t)kCount * (kCount - 1) / 2;
}

int main(int argc, char** argv) {
  const char* const mode = argc > 1 ? argv[1] : "work";
  if (chpl_gpu_num_devices != -1) return 2;
  chpl_gpu_init();
  chpl_gpu_debug = strcmp(mode, "debug") == 0;
  chpl_gpu_support_module_finished_initializing();

  if (strcmp(mode, "warn") == 0) chpl_gpu_stopVerbose(kLine, kFile);
  if (strcmp(mode, "memalign") == 0) chpl_gpu_mem_memalign(64, 64, 0, kLine, kFile);
  if (strcmp(mode, "launch") == 0) {
    chpl_task_setSubloc(0);
    chpl_gpu_launch_kernel(chpl_gpu_init_kernel_cfg("kernel", 1, 1, 0, 0, 0, 0, kLine, kFile));
  }
  for (c_sublocid_t gpu = 0; gpu < chpl_gpu_num_devices; ++gpu) {
    if (!sums_on(gpu)) return 2;
  }
  chpl_gpu_task_end();
  printf("%d GPUs\n", chpl_gpu_num_devices);
  return 0;
}
