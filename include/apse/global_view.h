/* How a kernel finds any element of a distributed array. For C, C++, CUDA and HIP.
 *
 * Put a view in the arguments of apse_dist_forall(), which binds a copy of it for each place. The
 * structs are part of the ABI, so a compiler may emit the same steps by itself.
 */
#ifndef APSE_GLOBAL_VIEW_H
#define APSE_GLOBAL_VIEW_H

#include <apse/base.h>
#include <apse/dist.h>
#include <apse/divisor.h>
#include <apse/layout.h>
#include <apse/memory.h>
#include <apse/request.h>

/** By this a loop finds the views among its arguments. No text in UTF-8 has it. */
#define APSE_GLOBAL_VIEW_TAG UINT64_C(0xfe77c1766c67f5a9)

#define APSE_SMALL_INDEX (INT64_C(1) << 30)

/** For whom a view is bound. */
typedef uint8_t apse_binding;
enum {
  APSE_UNBOUND = 0,
  APSE_BOUND_FOR_HOST = 1,
  APSE_BOUND_FOR_GPU = 2,
  APSE_BOUND_FOR_PLAYED_GPU = 3 /**< A GPU of the CPU back end. */
};

/** What a kernel says of itself. Without these, a loop that cannot map a part is refused. */
enum {
  /** It uses apse_request_send() for a part that `is_remote`, and obeys apse_loop_site. */
  APSE_VIEW_SENDS_REQUESTS = 1,
  /** With that: it may use atomics, so a part on which they would not be atomic `is_remote`. */
  APSE_VIEW_USES_ATOMICS = 2
};

/** Plain data. Set the first four fields, as apse_global_view_of() does, and zero the rest. */
typedef struct apse_global_view {
  apse_dist_slice slice;
  uint64_t tag;
  apse_access access;
  uint8_t flags;

  apse_binding binding;
  uint8_t has_atomics; /**< Whether atomics of system scope are atomic on every mapped part. */
  uint8_t has_fixed;   /**< Whether the slice fixes a dimension. */
  /**
   * Whether every part is mapped, `copies` is 1, no dimension is cyclic, strided, fixed or out of
   * order, and with several dimensions all indices are within APSE_SMALL_INDEX of 0.
   */
  uint8_t is_simple;
  /** More than 1 for a writable view of replicas, where each write must go to all of them. */
  int64_t copies;
  int64_t first_part; /**< What the fixed dimensions, or the nearest replica, add to a part. */
  uint64_t table;     /**< The address of an apse_global_table. */
  uint64_t queue;     /**< That of an apse_request_queue, if any part is remote. */
  uint32_t first_route;
  /**
   * The box that this place holds, which needs no table. Its first element is at `origin`. With
   * several dimensions, each count and pitch is below 2^32.
   */
  uint64_t origin;
  int64_t first[APSE_MAX_RANK]; /**< For a fixed dimension, its coordinate in the parts. */
  uint64_t count[APSE_MAX_RANK];
  uint64_t pitch[APSE_MAX_RANK]; /**< In bytes. */
} apse_global_view;

/** How one dimension is dealt out to the cells of the grid. Positions count its indices from 0. */
typedef struct apse_axis {
  int64_t first;
  apse_divisor by_stride;
  /**
   * If `block` is 0, the list has the first position of each of `length` cells, and then the end.
   * Otherwise it has the `length` cells that take a block in turn, and the first block lacks
   * `phase` positions.
   */
  uint64_t list;
  uint64_t length;
  uint64_t block;
  uint64_t phase;
  apse_divisor by_block; /**< Without blocks: by the mean size of a cell, rounded up. */
  apse_divisor by_length;
  int64_t part_step; /**< What one cell adds to the number of a part. */
} apse_axis;

typedef struct apse_global_part {
  uint64_t origin;               /**< Of the element whose coordinates in the part are 0. */
  uint64_t pitch[APSE_MAX_RANK]; /**< In bytes, by the array's dimensions. */
  apse_place place;
  uint64_t is_remote; /**< If not 0, its addresses are its owner's, and only for requests. */
} apse_global_part;

/** An apse_global_part for each part follows it. */
typedef struct apse_global_table {
  apse_axis axes[APSE_MAX_RANK];
} apse_global_table;

APSE_HOST_INLINE apse_global_view apse_global_view_of(apse_dist_slice slice, apse_access access) {
  apse_global_view view;
  __builtin_memset(&view, 0, sizeof view);
  view.slice = slice;
  view.tag = APSE_GLOBAL_VIEW_TAG;
  view.access = access;
  return view;
}

/** An address from a view or its table, as a pointer. */
APSE_INLINE void* apse_global_pointer(uint64_t address) {
  void* const pointer = (void*)(uintptr_t)address;
#ifdef __CUDA_ARCH__
  __builtin_assume(__isGlobal(pointer));
#endif
  return pointer;
}

APSE_INLINE const apse_global_part* apse_global_parts(const apse_global_view* view) {
  return (const apse_global_part*)apse_global_pointer(view->table + sizeof(apse_global_table));
}

/** The cell that has a position, on an axis whose `block` is 0. */
APSE_INLINE uint32_t apse_axis_bisect(const apse_axis* axis, uint64_t position) {
  const uint64_t* const list = (const uint64_t*)apse_global_pointer(axis->list);
  uint32_t cell = 0;
  for (uint32_t end = (uint32_t)axis->length; end - cell > 1;) {
    const uint32_t middle = (cell + end) / 2;
    if (list[middle] <= position) {
      cell = middle;
    } else {
      end = middle;
    }
  }
  return cell;
}

/** The cell that has a position, and in `*coordinate` where it is among that cell's. */
APSE_INLINE int64_t apse_axis_find(const apse_axis* axis, uint64_t position, uint64_t* coordinate) {
  const uint64_t* const list = (const uint64_t*)apse_global_pointer(axis->list);
  const uint64_t shifted = position + axis->phase;
  uint64_t cell = apse_divide(shifted, axis->by_block);
  if (axis->block != 0) {
    const uint64_t round = apse_divide(cell, axis->by_length);
    *coordinate = shifted - (cell - round) * axis->block;
    return (int64_t)list[cell - round * axis->length];
  }
  /* With even cells the guess is nearly always right. */
  if (position < list[cell] || position >= list[cell + 1]) cell = apse_axis_bisect(axis, position);
  *coordinate = position - list[cell];
  return (int64_t)cell;
}

/* Below, `rank` is that of the slice. As a constant, it lets a compiler unroll the loops. */

APSE_COLD_INLINE int apse_is_on_stride(uint64_t distance, uint64_t stride, uint64_t count) {
  return count != 0 && distance % stride == 0 && distance / stride < count ? 1 : 0;
}

/** Whether the slice has an index. */
APSE_INLINE int apse_global_has(const apse_global_view* view, int rank, const int64_t* index) {
  int has = 1;
  for (int d = 0; d < rank; ++d) {
    const apse_range range = view->slice.selection.ranges[d];
    const uint64_t distance = (uint64_t)index[d] - (uint64_t)range.first;
    const uint64_t stride = (uint64_t)range.stride;
    has &= stride == 1 ? distance < (uint64_t)range.count
                       : apse_is_on_stride(distance, stride, (uint64_t)range.count) != 0;
  }
  return has;
}

/** Whether an index is in this place's own box. If so, `*address` is that of the element. */
APSE_INLINE int apse_global_is_own(const apse_global_view* view, int rank, const int64_t* index,
                                   uint64_t* address) {
  int is_own = 1;
  *address = view->origin;
  for (int d = 0; d < rank; ++d) {
    const uint64_t distance = (uint64_t)index[d] - (uint64_t)view->first[d];
    is_own &= distance < view->count[d];
    /* A GPU takes one instruction for the narrow product, and four for the wide one. */
    *address += rank == 1 ? distance * view->pitch[d]
                          : (uint64_t)(uint32_t)distance * (uint32_t)view->pitch[d];
  }
  return is_own;
}

/** As apse_global_find(), but for the fixed dimensions. Byte d of `axes` is that of the slice. */
APSE_INLINE const apse_global_part* apse_global_search(uint64_t table, const apse_global_part* part,
                                                       uint32_t axes, int rank,
                                                       const int64_t* index, uint64_t* address) {
  const apse_axis* const all = ((const apse_global_table*)apse_global_pointer(table))->axes;
  uint64_t coordinates[APSE_MAX_RANK] = {0, 0, 0, 0};
  for (int d = 0; d < rank; ++d) {
    const apse_axis* const axis = &all[axes >> 8 * d & 0xff];
    const uint64_t position = apse_divide((uint64_t)(index[d] - axis->first), axis->by_stride);
    part += apse_axis_find(axis, position, &coordinates[d]) * axis->part_step;
  }
  *address = part->origin;
  for (int d = 0; d < rank; ++d) *address += coordinates[d] * part->pitch[axes >> 8 * d & 0xff];
  return part;
}
APSE_INLINE uint32_t apse_global_axes(const apse_global_view* view) {
  uint32_t axes = 0;
  for (int d = 0; d < APSE_MAX_RANK; ++d) axes |= (uint32_t)view->slice.selection.axes[d] << 8 * d;
  return axes;
}
/** What the fixed dimensions add to an address in a part. */
APSE_INLINE uint64_t apse_global_fixed(const apse_global_view* view, int rank,
                                       const apse_global_part* part) {
  uint64_t bytes = 0;
  if (view->has_fixed != 0) {
    for (int d = rank; d < APSE_MAX_RANK; ++d)
      bytes += (uint64_t)view->first[d] * part->pitch[view->slice.selection.axes[d]];
  }
  return bytes;
}

/** The part that holds an index of the slice, and in `*address` the element. The view is bound. */
APSE_INLINE const apse_global_part* apse_global_find(const apse_global_view* view, int rank,
                                                     const int64_t* index, uint64_t* address) {
  const apse_global_part* const part =
      apse_global_search(view->table, apse_global_parts(view) + view->first_part,
                         apse_global_axes(view), rank, index, address);
  *address += apse_global_fixed(view, rank, part);
  return part;
}

/** For a request. */
APSE_INLINE uint32_t apse_global_route(const apse_global_view* view, const apse_global_part* part) {
  return view->first_route + (uint32_t)(part - apse_global_parts(view));
}

/** An element, or null if the view is not bound, the index is outside the slice, or it is remote.
 */
APSE_INLINE void* apse_global_element(const apse_global_view* view, int rank,
                                      const int64_t* index) {
  uint64_t address = 0;
  if (apse_global_is_own(view, rank, index, &address) == 0) {
    if (view->binding == APSE_UNBOUND || apse_global_has(view, rank, index) == 0) return NULL;
    if (apse_global_find(view, rank, index, &address)->is_remote != 0) return NULL;
  }
  return apse_global_pointer(address);
}

/** From the address of an element, that in part `copy` of a view that has several `copies`. */
APSE_INLINE uint64_t apse_global_copy(const apse_global_view* view, uint64_t address,
                                      int64_t copy) {
  const apse_global_part* const parts = apse_global_parts(view);
  return address - parts[view->first_part].origin + parts[copy].origin;
}

#endif
