#include "library.h"

#include <apse/apse.h>

static const apse_place gpu = {0, 0};

static int start(void) { return apse_init(NULL) ? -1 : 0; }

static int stop(void) { return apse_finalize() ? -1 : 0; }

static int64_t keep(int64_t value) {
  apse_ptr block;
  if (apse_alloc(gpu, sizeof value, &block) || apse_put(block, &value, sizeof value)) return -1;
  return (int64_t)block.addr;
}

static int64_t take(int64_t address) {
  const apse_ptr block = {gpu, (uint64_t)address};
  int64_t value = 0;
  return apse_get(&value, block, sizeof value) || apse_free(block) ? -1 : value;
}

static int64_t live_blocks(void) {
  apse_pool_stats stats = APSE_POOL_STATS_INIT;
  return apse_get_pool_stats(gpu, &stats) ? -1 : (int64_t)stats.live_blocks;
}

const struct library offered = {start, stop, keep, take, live_blocks, apse_last_error};
