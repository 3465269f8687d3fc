/* Kernels and their launches. */
#ifndef APSE_LAUNCH_H
#define APSE_LAUNCH_H

#include <apse/base.h>
#include <apse/element.h>

#define APSE_MAX_ARGS 1024
/** The most bytes of arguments that a launch passes by value, padding included. */
#define APSE_MAX_VALUE_BYTES 32764
#define APSE_MAX_BLOCK_THREADS 1024
/** The most that `block[2]`, `grid[0]`, and each of `grid[1]` and `grid[2]` may be. */
#define APSE_MAX_BLOCK_DEPTH 64
#define APSE_MAX_GRID_LENGTH 2147483647
#define APSE_MAX_GRID_WIDTH 65535

/** A grid of blocks of threads. All six extents count; none defaults to 1. */
typedef struct apse_shape {
  uint32_t grid[3];
  uint32_t block[3];
  uint32_t shared_bytes; /**< Dynamic shared memory for each block. */
} apse_shape;

/** What a host entry point knows of the block that it runs. */
typedef struct apse_block {
  apse_shape shape;
  uint32_t index[3];
  void* shared; /**< `shape.shared_bytes` bytes, uninitialised. */
} apse_block;

/**
 * A kernel's code for the CPU. It runs all threads of one block, so that its loop vectorises, and
 * is called from several threads at once. `args[i]` points to the i-th argument. A C++ exception
 * that escapes it is a fault.
 */
typedef void (*apse_host_entry)(const apse_block* block, void* const* args);

/** Few, since they occupy the GPU for as long as the kernel before them runs. */
#define APSE_MAX_EARLY_BLOCKS 8
/** More, since a short copy is over in microseconds. */
#define APSE_MAX_BLOCKS_BEHIND_COPY 64

enum {
  APSE_KERNEL_PRELOAD = 1, /**< Load it on every GPU in apse_init(), or now if Apse is running. */
  /**
   * In grids of up to APSE_MAX_EARLY_BLOCKS, its CUDA code for compute_90 or later begins with
   * `griddepcontrol.wait`. A graph may then start it while the kernel before it ends.
   */
  APSE_KERNEL_STARTS_EARLY = 2,
  /**
   * Likewise in grids of up to APSE_MAX_BLOCKS_BEHIND_COPY. A stream may then start it while a
   * short upload before it ends.
   */
  APSE_KERNEL_FOLLOWS_COPIES = 4
};

/** A kernel has code for the CPU, for one GPU back end, or both. */
typedef struct apse_kernel_info {
  size_t size;
  const char* name;           /**< For messages. Copied. */
  apse_host_entry host_entry; /**< Runs on hosts and on the CPU back end. */
  /**
   * Returns the device code, or null if there is none: for CUDA a `CUkernel` (cudaGetKernel() or
   * cuLibraryGetKernel()), for HIP the address of a `__global__` function. It is called only while
   * `device_backend` is running, so a program still starts on a machine with no driver. If
   * it calls apse_set_error() and returns null, a launch fails with that error.
   */
  void* (*find_device_code)(void* context);
  void* context;
  apse_backend device_backend;
  uint32_t flags; /**< APSE_KERNEL_*, or-ed together. */
  /** The size of each parameter of `host_entry`, then a 0. Copied. If null, none is checked. */
  const uint32_t* parameter_bytes;
} apse_kernel_info;
#define APSE_KERNEL_INFO_INIT APSE_STRUCT_INIT(apse_kernel_info)

typedef struct apse_kernel apse_kernel;

/**
 * Describes a kernel. Works before apse_init(), and the kernel outlives apse_finalize(). The shared
 * library that holds its code stays loaded until the process ends.
 */
APSE_API apse_status apse_kernel_create(const apse_kernel_info* info, apse_kernel** out);

/**
 * Forgets a kernel; its queued launches still run. Null is fine, and an image's kernel is left to
 * its image. Works at any time.
 */
APSE_API apse_status apse_kernel_destroy(apse_kernel* kernel);

/**
 * Loads a kernel on every GPU of this locale. Otherwise its first launch does so, and loading can
 * wait for kernels that other tasks are running.
 *
 * @retval APSE_ERR_UNSUPPORTED  The kernel has no code for the running back end.
 */
APSE_API apse_status apse_kernel_preload(apse_kernel* kernel);

/**
 * The sizes of a kernel's parameters where the task is, which loads it there. They are valid as
 * long as the kernel and the runtime. `*count` is -1 if the signature is not known.
 */
APSE_API apse_status apse_kernel_signature(apse_kernel* kernel, const uint32_t** parameter_bytes,
                                           int32_t* count);

/** What a kernel needs of a GPU. */
typedef struct apse_occupancy {
  size_t size;
  uint32_t registers;         /**< Of each thread; 0 on the CPU. */
  uint32_t max_block_threads; /**< The most that its registers and launch bounds allow. */
  uint32_t blocks_per_unit;   /**< How many such blocks an SM or CU runs at once; 1 on the CPU. */
} apse_occupancy;
#define APSE_OCCUPANCY_INIT APSE_STRUCT_INIT(apse_occupancy)

/**
 * Describes a kernel where the task is, which loads it there, for blocks of `block_threads` threads
 * with `shared_bytes` of dynamic shared memory. `blocks_per_unit` is 0 for a block that is too
 * large. Set `out->size` first.
 *
 * @retval APSE_ERR_INVALID      `block_threads` is 0, or past APSE_MAX_BLOCK_THREADS.
 * @retval APSE_ERR_UNSUPPORTED  The kernel has no code for this place.
 */
APSE_API apse_status apse_kernel_occupancy(apse_kernel* kernel, uint32_t block_threads,
                                           uint32_t shared_bytes, apse_occupancy* out);

/** How to copy an argument whose bytes alone do not make a copy on the host. */
typedef struct apse_object_ops {
  apse_status (*copy)(void* to, const void* from);
  void (*destroy)(void* object);
} apse_object_ops;

/** How the results of a launch's blocks are combined: by `combine`, or else by `op` on `type`. */
typedef struct apse_reduction {
  size_t size;
  apse_type type;
  apse_op op;
  /** Called on the host for each block in turn, to fold its result into the value so far. */
  void (*combine)(void* value, const void* result, void* context);
  void* context;
} apse_reduction;
#define APSE_REDUCTION_INIT APSE_STRUCT_INIT(apse_reduction)

enum {
  /** The kernel gets a copy of the bytes, taken during the call. */
  APSE_ARG_VALUE = 0,
  /** Likewise, but the CPU back end copies it by the apse_object_ops in `detail`. */
  APSE_ARG_OBJECT = 1,
  /**
   * The kernel gets a pointer to a copy in its own place's memory, taken during the call and valid
   * until the kernel ends. Any size will do. All of a launch's travel in one transfer.
   */
  APSE_ARG_OFFLOAD = 2,
  /**
   * The kernel gets a pointer, and its writes reach `data`. Page-locked or device memory is used as
   * it is, as by a copy. Ordinary memory travels with the offloaded arguments, and the launch
   * returns when the bytes that the kernel changed are back.
   */
  APSE_ARG_REFERENCE = 3,
  /**
   * The kernel gets a pointer to one slot of `bytes` for each block, with x the fastest, and every
   * block must write its own. The launch returns when they have been folded into the host variable
   * at `data` by the apse_reduction in `detail`.
   */
  APSE_ARG_REDUCE = 4,
  /**
   * The kernel gets a `uint64_t*` for APSE_HALT_WORD(). The other fields are ignored. A halt costs
   * no copy, and is APSE_ERR_HALT at the task's next wait, which clears it.
   */
  APSE_ARG_HALT = 5,
  /**
   * By value, but with the size that the kernel's signature gives. Those at the end of the list are
   * dropped if the kernel has no parameter for them.
   */
  APSE_ARG_UNSIZED = 6
};

typedef struct apse_arg {
  const void* data;
  size_t bytes;
  uint32_t alignment; /**< A power of two; 0 stands for that of `max_align_t`. */
  uint32_t kind;      /**< APSE_ARG_* */
  const void* detail; /**< Depends on `kind`. */
} apse_arg;

/**
 * Runs a kernel `here`. On a GPU this returns once the launch is queued, and a fault shows at a
 * later wait. On a host it follows the task's earlier operations and returns when the kernel has
 * run. An empty grid runs nothing.
 *
 * @retval APSE_ERR_INVALID      An illegal shape, or arguments that disagree with the kernel's
 *                               signature. HIP does not tell signatures.
 * @retval APSE_ERR_UNSUPPORTED  The kernel has no code for this place.
 * @retval APSE_ERR_LIMIT        Past APSE_MAX_ARGS or APSE_MAX_VALUE_BYTES.
 */
APSE_API apse_status apse_launch(apse_kernel* kernel, const apse_shape* shape, const apse_arg* args,
                                 size_t arg_count);

/** apse_launch() with each of `args` an APSE_ARG_UNSIZED. */
APSE_API apse_status apse_launch_unsized(apse_kernel* kernel, const apse_shape* shape,
                                         void* const* args, size_t arg_count);

/**
 * apse_launch() with a one-dimensional shape that suits `iterations` iterations here. The kernel
 * must cover them under any such shape: on a GPU by striding over the grid, on the CPU by giving
 * each block an equal share. Nothing runs if `iterations` is 0.
 */
APSE_API apse_status apse_launch_over(apse_kernel* kernel, uint64_t iterations,
                                      const apse_arg* args, size_t arg_count);

#endif
