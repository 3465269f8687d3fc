/* Names and source lines for APSE_TRACE, APSE_SUMMARY and NVTX profilers. With none of them on,
 * these calls only check their arguments. Text is copied, and no call waits for queued work. */
#ifndef APSE_TRACE_H
#define APSE_TRACE_H

#include <apse/base.h>

/**
 * Opens a named range of this task's time. Ranges nest, and end with the task at the latest.
 * `file` and `line` say where it begins; `file` may be null.
 *
 * @retval APSE_ERR_LIMIT  APSE_MAX_NESTING ranges are open already.
 */
APSE_API apse_status apse_range_begin(const char* name, const char* file, int32_t line);

/**
 * Closes this task's innermost range.
 *
 * @retval APSE_ERR_STATE  None is open.
 */
APSE_API apse_status apse_range_end(void);

/**
 * Names the stream that this task, or its open branch, uses on a GPU of its own locale. The stream
 * keeps the name when other tasks reuse it.
 */
APSE_API apse_status apse_name_stream(apse_place gpu, const char* name);

/**
 * For compilers: this task's calls come from that line until it sets another, or ends. With a null
 * `file`, Apse goes back to finding lines in the program's debug information.
 */
APSE_API apse_status apse_set_line(const char* file, int32_t line);

#endif
