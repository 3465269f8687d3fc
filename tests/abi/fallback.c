/* Starts Apse twice, and each time sends a number to GPU 0 and back. */
#include <apse/apse.h>
#include <stdio.h>

int main(void) {
  for (int run = 0; run < 2; ++run) {
    const apse_place gpu = {0, 0};
    const int sent = 42;
    int received = 0;
    apse_ptr block;
    if (apse_init(NULL) || apse_alloc(gpu, sizeof sent, &block) ||
        apse_put(block, &sent, sizeof sent) || apse_get(&received, block, sizeof received)) {
      fprintf(stderr, "%s\n", apse_last_error());
      return 1;
    }
    printf("%d on %s\n", received, apse_backend_name(apse_active_backend()));
    if (apse_finalize()) return 1;
  }
  return 0;
}
