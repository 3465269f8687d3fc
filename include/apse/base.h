/* Places, pointers and errors. Everything here works before apse_init(). */
#ifndef APSE_BASE_H
#define APSE_BASE_H

#include <stddef.h>
#include <stdint.h>

#include <apse/version.h>

#ifdef __cplusplus
#define APSE_API extern "C" __attribute__((visibility("default")))
/** A zeroed, growable struct of the given type, with its size filled in. */
#define APSE_STRUCT_INIT(type)  \
  [] {                          \
    type zeroed{};              \
    zeroed.size = sizeof(type); \
    return zeroed;              \
  }()
#else
#define APSE_API __attribute__((visibility("default")))
#define APSE_STRUCT_INIT(type) \
  { .size = sizeof(type) }
#endif

typedef int32_t apse_status;
enum {
  APSE_OK = 0,
  APSE_ERR_INVALID = 1,     /**< A bad place, pointer, range or other argument. */
  APSE_ERR_STATE = 2,       /**< Not now: before apse_init(), after a fork, nothing to leave. */
  APSE_ERR_CONFIG = 3,      /**< A bad setting. */
  APSE_ERR_NO_MEMORY = 4,   /**< A pool's limit or the machine's memory is reached. */
  APSE_ERR_LIMIT = 5,       /**< Past one of the APSE_MAX_* limits. */
  APSE_ERR_UNSUPPORTED = 6, /**< A back end cannot start, or a kernel has no code for it. */
  APSE_ERR_BACKEND = 7,     /**< The driver failed, or queued work faulted. */
  APSE_ERR_USER = 8,        /**< For the program's own failures; see apse_set_error(). */
  APSE_ERR_HALT = 9,        /**< One of the task's kernels halted; see apse_last_halt(). */
  APSE_ERR_COMM = 10        /**< Another process cannot be reached. */
};

typedef int32_t apse_backend;
enum {
  APSE_BACKEND_UNSET = 0,
  APSE_BACKEND_AUTO = 1,
  APSE_BACKEND_CUDA = 2,
  APSE_BACKEND_HIP = 3,
  APSE_BACKEND_CPU = 4
};

/** The sublocale of a locale's CPUs. GPUs count from 0. */
#define APSE_HOST (-1)

/** A host or a GPU anywhere in the job. A locale is a process. */
typedef struct apse_place {
  int32_t locale;
  int32_t sublocale;
} apse_place;

/** An address at a place. Plain data: offset `addr`, copy it, send it anywhere. */
typedef struct apse_ptr {
  apse_place place;
  uint64_t addr;
} apse_ptr;

/** The message of this thread's latest failure, or "". Valid until its next failure. */
APSE_API const char* apse_last_error(void);

/** Makes `message` this thread's latest failure, and returns `status`. For task bodies. */
APSE_API apse_status apse_set_error(apse_status status, const char* message);

/** The name of a status, such as "APSE_ERR_INVALID". Never null. */
APSE_API const char* apse_status_name(apse_status status);

/** The name of a back end as APSE_BACKEND spells it, such as "cuda". Never null. */
APSE_API const char* apse_backend_name(apse_backend backend);

/** The library's version, as "major.minor.patch". */
APSE_API const char* apse_version(void);

#endif
