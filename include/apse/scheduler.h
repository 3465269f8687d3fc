/* Tasks as handles, for a language that has a scheduler of its own. */
#ifndef APSE_SCHEDULER_H
#define APSE_SCHEDULER_H

#include <apse/base.h>

typedef struct apse_task apse_task;

typedef struct apse_task_options {
  size_t size;
  /**
   * Called again and again while the task waits, instead of blocking its thread. The task is
   * detached meanwhile, so the hook may run other tasks, switch stacks, and return on another
   * thread, to which the task is then attached. It must not throw or jump out.
   */
  void (*yield)(void* context);
  void* context;
} apse_task_options;
#define APSE_TASK_OPTIONS_INIT APSE_STRUCT_INIT(apse_task_options)

/**
 * Makes a task that starts at the caller's place and follows its earlier operations. It is attached
 * to no thread. `options` may be null. Does not wait, and once warm makes no driver call.
 */
APSE_API apse_status apse_task_create(const apse_task_options* options, apse_task** out);

/**
 * Makes this thread's calls those of `task`, and detaches the handle that it had. The place, open
 * `on`s and queued work of a task go with it from thread to thread. Makes no driver call.
 *
 * @retval APSE_ERR_STATE  It is attached to another thread, or from before apse_finalize().
 */
APSE_API apse_status apse_task_attach(apse_task* task);

/** Makes this thread its own task again, if it was not. Does not wait. Cannot fail. */
APSE_API void apse_task_detach(void);

/** The handle that is attached to this thread, or null. Cannot fail. */
APSE_API apse_task* apse_task_attached(void);

/**
 * Ends a task: waits for its work, yielding as it would, and releases the handle even if that work
 * failed. Null is fine, and so is a handle from before apse_finalize().
 *
 * @retval APSE_ERR_STATE  It is attached to another thread, or inside a wait. It is not ended.
 */
APSE_API apse_status apse_task_destroy(apse_task* task);

#endif
