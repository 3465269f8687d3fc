/* Distributed arrays: one element for each index of a layout, at the place that has the index.
 *
 * One task makes an array, and any task of any locale may then use it. The calls are operations in
 * task order. One that involves only the caller's locale returns once it is queued, unless it has
 * a result or APSE_DIST_WAIT. Any other, except a loop that recurs, first waits for the task's
 * earlier operations, sends one message to each locale that takes part, and returns when those have
 * finished.
 *
 * On a collective layout, one task of every locale makes each call, in the same order, and does its
 * own locale's share. Such a call returns when all locales have finished, or have queued a loop. If
 * the calls differ, or one fails, all fail. Only apse_dist_get_*(), apse_dist_put(), and an
 * assignment from or to an array that is not collective are for one locale alone.
 *
 * Replicas that loops have written apart cannot be read as one array. That is APSE_ERR_STATE, until
 * they are combined or overwritten.
 */
#ifndef APSE_DIST_H
#define APSE_DIST_H

#include <apse/base.h>
#include <apse/element.h>
#include <apse/layout.h>
#include <apse/memory.h>
#include <apse/remote.h>

/** Names an array on every locale. Plain data. No array has the number 0. */
typedef struct apse_dist_array {
  uint64_t id;
} apse_dist_array;

/** Some elements of an array. Plain data that owns nothing. */
typedef struct apse_dist_slice {
  apse_dist_array array;
  apse_selection selection;
} apse_dist_slice;

/** A strided box of memory, and the indices of its elements. */
typedef struct apse_region {
  apse_ptr first;
  apse_range indices[APSE_MAX_RANK];
  int64_t strides[APSE_MAX_RANK]; /**< In elements, and never negative. */
} apse_region;

/** A border of its neighbours' elements, which each part of a block or replicated array keeps. */
typedef struct apse_halo {
  int64_t widths[APSE_MAX_RANK];
  uint32_t periodic;      /**< Bit d is set if dimension d wraps round. */
  uint32_t is_faces_only; /**< If not 0, only a checked loop exchanges the corners. */
} apse_halo;

typedef struct apse_dist_info {
  size_t size;
  const apse_layout* layout;
  size_t element_bytes;
  size_t alignment;  /**< As in apse_alloc_options. */
  const void* value; /**< Unless null, every element and halo cell starts with it. */
  apse_halo halo;
  /**
   * Unless null, the caller's own memory for each part, halo included, in the order of the parts.
   * Its shape must match, and its indices do not matter. On a collective layout only this locale's
   * parts are listed. It must outlive the array.
   */
  const apse_region* parts;
  int64_t part_count;
  apse_type type; /**< Of the elements, or 0. The locales of a collective layout must agree. */
} apse_dist_info;
#define APSE_DIST_INFO_INIT APSE_STRUCT_INIT(apse_dist_info)

enum {
  /** Return when the work is done, unless the task is in a batch or is recording a graph. */
  APSE_DIST_WAIT = 1,
  /** For a loop: every replica runs all indices. Otherwise only the first does. */
  APSE_DIST_EACH_REPLICA = 2,
  /**
   * For a write of collective replicas, where each locale may give another value: they are compared
   * before they are next read as one. Leave it out for elements that have padding.
   */
  APSE_DIST_COMPARE_REPLICAS = 4,
  /**
   * For a loop whose function queues more than kernels. Otherwise all parts' kernels may become one
   * graph launch, beside which other work runs one part after another.
   */
  APSE_DIST_OTHER_WORK = 8,
  /** For a loop: its operands' halos get their corners, and its boxes list `written_halos`. */
  APSE_DIST_CHECKED = 16
};

/** Gives the whole of a new array. `flags` are those above, or-ed together, here and below. */
APSE_API apse_status apse_dist_create(const apse_dist_info* info, uint32_t flags,
                                      apse_dist_slice* out);

/** A new array with the same layout, halo and elements. */
APSE_API apse_status apse_dist_clone(apse_dist_array array, uint32_t flags, apse_dist_slice* out);

/**
 * Frees an array. Its parts outlive the loops that any task has queued on them. A collective array
 * goes when every locale has called this, and the call returns then. If their calls differ, its
 * memory stays until apse_finalize(), and the task's next wait repeats the error.
 */
APSE_API apse_status apse_dist_destroy(apse_dist_array array);

/** The layout of a slice's indices. It needs an apse_layout_destroy(). */
APSE_API apse_status apse_dist_get_layout(const apse_dist_slice* slice, apse_layout** out);

/** The memory of a part with its halo. `access` says whether the caller may write it. */
APSE_API apse_status apse_dist_get_part(apse_dist_array array, int64_t part, apse_access access,
                                        apse_region* out);

/** Where one element is, for apse_get() or an atomic. For writing, replicas are an error. */
APSE_API apse_status apse_dist_get_element(const apse_dist_slice* slice, const int64_t* index,
                                           apse_access access, apse_ptr* out);

/** As apse_put(), to one element of every replica. */
APSE_API apse_status apse_dist_put(const apse_dist_slice* slice, const int64_t* index,
                                   const void* value);

/** Copies between slices of the same shape, with any layouts. They may overlap. */
APSE_API apse_status apse_dist_assign(const apse_dist_slice* dst, const apse_dist_slice* src,
                                      uint32_t flags);

/** Sets every element of a slice. */
APSE_API apse_status apse_dist_fill(const apse_dist_slice* dst, const void* value, uint32_t flags);

/** Brings every halo up to date. */
APSE_API apse_status apse_dist_exchange_halos(apse_dist_array array, uint32_t flags);

/** As apse_reduce(), each part where it lives. The bits are the same from run to run. */
APSE_API apse_status apse_dist_reduce(apse_op op, apse_type type, const apse_dist_slice* src,
                                      void* value);

/** Sets each element of every replica to the combination of all replicas' values, and waits. */
APSE_API apse_status apse_dist_combine(apse_op op, apse_type type, apse_dist_array array);

/** What stands for an array among the loans of apse_begin_on_with(). Works at any time. */
APSE_API apse_loan apse_dist_loan(apse_dist_array array, apse_access access);

#endif
