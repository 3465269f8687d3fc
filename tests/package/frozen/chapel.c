/* FROZEN: never edit this file. It stands for programs written against Apse 0.1, so if it stops
 * building or running, mend Apse. New interfaces get a new file. */
#include <apse/chapel.h>

#include "expect.h"

int main(void) {
  const int32_t unsorted[] = {3, 1, 2};
  int32_t sorted[3], sum = 0;
  chpl_gpuDiagnostics counts;
  chpl_gpu_no_cpu_mode_warning = true;
  chpl_gpu_init();
  EXPECT(chpl_gpu_num_devices >= 1 && CHPL_GPU_ATTRIBUTE__WARP_SIZE == 10);

  chpl_gpu_startDiagnosticsHere(false, 0, 0);
  chpl_task_setSubloc(0);
  int32_t* const in = chpl_gpu_mem_array_alloc(sizeof sorted, 0, 0, 0);
  int32_t* const out = chpl_gpu_mem_array_alloc(sizeof sorted, 0, 0, 0);
  EXPECT(chpl_gpu_is_device_ptr(in) && chpl_gpu_is_host_ptr(sorted));
  chpl_gpu_memcpy(0, in, c_sublocid_none, unsorted, sizeof sorted, 0, 0, 0);
  chpl_gpu_sort_keys_int32_t(in, out, 3);
  chpl_gpu_sum_reduce_int32_t(out, 3, &sum, NULL);
  chpl_gpu_copy_device_to_host(sorted, 0, out, sizeof sorted, 0, 0, 0);
  chpl_gpu_getDiagnosticsHere(&counts);
  EXPECT(sum == 6 && sorted[0] == 1 && sorted[2] == 3 && counts.host_to_device == 1);

  chpl_gpu_mem_free(in, 0, 0);
  chpl_gpu_mem_free(out, 0, 0);
  chpl_gpu_task_fence();
  chpl_gpu_task_end();
  apse_chapel_finalize();
  return 0;
}
