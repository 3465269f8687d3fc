/* The properties of a card that CUDA and HIP have in common. */
#ifndef APSE_ATTRIBUTE_H
#define APSE_ATTRIBUTE_H

#include <apse/base.h>

/** `X(CUDA's name, CUDA's number, HIP's name)` for each, without the names' prefixes. */
#define APSE_GPU_ATTRIBUTES(X)                                                                 \
  X(MAX_THREADS_PER_BLOCK, 1, MaxThreadsPerBlock)                                              \
  X(MAX_BLOCK_DIM_X, 2, MaxBlockDimX)                                                          \
  X(MAX_BLOCK_DIM_Y, 3, MaxBlockDimY)                                                          \
  X(MAX_BLOCK_DIM_Z, 4, MaxBlockDimZ)                                                          \
  X(MAX_GRID_DIM_X, 5, MaxGridDimX)                                                            \
  X(MAX_GRID_DIM_Y, 6, MaxGridDimY)                                                            \
  X(MAX_GRID_DIM_Z, 7, MaxGridDimZ)                                                            \
  X(MAX_SHARED_MEMORY_PER_BLOCK, 8, MaxSharedMemoryPerBlock)                                   \
  X(TOTAL_CONSTANT_MEMORY, 9, TotalConstantMemory)                                             \
  X(WARP_SIZE, 10, WarpSize)                                                                   \
  X(MAX_PITCH, 11, MaxPitch)                                                                   \
  X(MAX_REGISTERS_PER_BLOCK, 12, MaxRegistersPerBlock)                                         \
  X(CLOCK_RATE, 13, ClockRate)                                                                 \
  X(TEXTURE_ALIGNMENT, 14, TextureAlignment)                                                   \
  X(MULTIPROCESSOR_COUNT, 16, MultiprocessorCount)                                             \
  X(KERNEL_EXEC_TIMEOUT, 17, KernelExecTimeout)                                                \
  X(INTEGRATED, 18, Integrated)                                                                \
  X(CAN_MAP_HOST_MEMORY, 19, CanMapHostMemory)                                                 \
  X(COMPUTE_MODE, 20, ComputeMode)                                                             \
  X(MAXIMUM_TEXTURE1D_WIDTH, 21, MaxTexture1DWidth)                                            \
  X(MAXIMUM_TEXTURE2D_WIDTH, 22, MaxTexture2DWidth)                                            \
  X(MAXIMUM_TEXTURE2D_HEIGHT, 23, MaxTexture2DHeight)                                          \
  X(MAXIMUM_TEXTURE3D_WIDTH, 24, MaxTexture3DWidth)                                            \
  X(MAXIMUM_TEXTURE3D_HEIGHT, 25, MaxTexture3DHeight)                                          \
  X(MAXIMUM_TEXTURE3D_DEPTH, 26, MaxTexture3DDepth)                                            \
  X(CONCURRENT_KERNELS, 31, ConcurrentKernels)                                                 \
  X(ECC_ENABLED, 32, EccEnabled)                                                               \
  X(PCI_BUS_ID, 33, PciBusId)                                                                  \
  X(PCI_DEVICE_ID, 34, PciDeviceId)                                                            \
  X(MEMORY_CLOCK_RATE, 36, MemoryClockRate)                                                    \
  X(GLOBAL_MEMORY_BUS_WIDTH, 37, MemoryBusWidth)                                               \
  X(L2_CACHE_SIZE, 38, L2CacheSize)                                                            \
  X(MAX_THREADS_PER_MULTIPROCESSOR, 39, MaxThreadsPerMultiProcessor)                           \
  X(TEXTURE_PITCH_ALIGNMENT, 51, TexturePitchAlignment)                                        \
  X(COMPUTE_CAPABILITY_MAJOR, 75, ComputeCapabilityMajor)                                      \
  X(COMPUTE_CAPABILITY_MINOR, 76, ComputeCapabilityMinor)                                      \
  X(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 81, MaxSharedMemoryPerMultiprocessor)                \
  X(MANAGED_MEMORY, 83, ManagedMemory)                                                         \
  X(MULTI_GPU_BOARD, 84, IsMultiGpuBoard)                                                      \
  X(PAGEABLE_MEMORY_ACCESS, 88, PageableMemoryAccess)                                          \
  X(CONCURRENT_MANAGED_ACCESS, 89, ConcurrentManagedAccess)                                    \
  X(PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES, 100, PageableMemoryAccessUsesHostPageTables) \
  X(DIRECT_MANAGED_MEM_ACCESS_FROM_HOST, 101, DirectManagedMemAccessFromHost)

/**
 * The number under which `backend` knows an attribute of that list, for apse_get_gpu_attribute().
 * It is -1 if `cuda_number` is not listed, and for the CPU back end and one that is not built.
 * Works before apse_init().
 */
APSE_API int32_t apse_attribute_number(apse_backend backend, int32_t cuda_number);

#endif
