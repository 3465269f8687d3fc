/* How a kernel reports that it cannot go on. */
#ifndef APSE_HALT_H
#define APSE_HALT_H

#include <apse/base.h>

/**
 * What a thread stores, in one 8-byte write, through the pointer that APSE_ARG_HALT gave its
 * kernel. It then returns; the other threads and later operations still run.
 */
#define APSE_HALT_WORD(code, line) \
  ((uint64_t)1 << 63 | (uint64_t)(uint32_t)(line) << 32 | (uint32_t)(code))

/**
 * What that pointer leads to. To add a message, a thread swaps `is_claimed` from 0 to 1, writes the
 * text, and then releases `word` to the whole system. A thread that loses the swap writes nothing.
 */
typedef struct apse_halt_record {
  uint64_t word;
  uint32_t is_claimed;
  char message[500]; /**< Ends with a 0. */
} apse_halt_record;

/**
 * The code and line behind this thread's latest failure. Either pointer may be null. Works at any
 * time, and leaves that failure as it is.
 *
 * @retval APSE_ERR_STATE  That failure was no halt of this thread's task.
 */
APSE_API apse_status apse_last_halt(int32_t* code, int32_t* line);

#endif
