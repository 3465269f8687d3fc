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
 * The code and line behind this thread's latest failure. Either pointer may be null. Works at any
 * time, and leaves that failure as it is.
 *
 * @retval APSE_ERR_STATE  That failure was no halt of this thread's task.
 */
APSE_API apse_status apse_last_halt(int32_t* code, int32_t* line);

#endif
