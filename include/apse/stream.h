/* The vendor's streams, for libraries such as cuBLAS and for kernels that Apse does not launch.
 *
 * A stream is a `cudaStream_t` or a `hipStream_t`. On the CPU back end it is opaque, and of use
 * only to apse_use_stream().
 */
#ifndef APSE_STREAM_H
#define APSE_STREAM_H

#include <apse/base.h>

/**
 * This task's stream for `gpu`, valid until the task, or the branch that it is in, ends. What the
 * task queues there counts as its kernels: later operations, fences and frees follow it. It follows
 * the task's operations so far, and later ones on the same GPU; ask again after any others.
 *
 * From then on Apse cannot know that the stream is idle, so every fence asks the driver.
 */
APSE_API apse_status apse_get_stream(apse_place gpu, void** stream);

/**
 * Runs this task's operations for `gpu` on the caller's own stream, behind what is there and behind
 * the task's earlier operations. This lasts until apse_release_stream() or the end of the task or
 * branch, and the stream must live as long. Otherwise as apse_get_stream(). Does not wait.
 *
 * @retval APSE_ERR_INVALID  The stream is another card's, or is being captured into a graph.
 */
APSE_API apse_status apse_use_stream(apse_place gpu, void* stream);

/**
 * Ends what either call above began: Apse no longer looks for foreign work, nor touches a stream of
 * the caller's. Later operations still follow what was queued. Does not wait.
 */
APSE_API apse_status apse_release_stream(apse_place gpu);

#endif
