/* Division by one product, since a GPU takes about a hundred instructions for a quotient. */
#ifndef APSE_DIVISOR_H
#define APSE_DIVISOR_H

#include <apse/base.h>

#ifdef __cplusplus
#define APSE_HOST_INLINE inline
#else
#define APSE_HOST_INLINE static inline
#endif

/** These mark a function of a header that kernels may call too. They keep one copy of a cold one.
 */
#if defined(__HIP__)
#define APSE_INLINE __attribute__((host, device, always_inline)) inline
#define APSE_COLD_INLINE __attribute__((host, device, noinline)) inline
#elif defined(__CUDACC__)
#define APSE_INLINE __host__ __device__ __forceinline__
#define APSE_COLD_INLINE __host__ __device__ __attribute__((noinline)) inline
#else
#define APSE_INLINE APSE_HOST_INLINE
#define APSE_COLD_INLINE APSE_HOST_INLINE
#endif

typedef struct apse_divisor {
  uint64_t shift;
  uint64_t factor;
} apse_divisor;

/** `value` is from 1 to 2^63. */
APSE_HOST_INLINE apse_divisor apse_divisor_of(uint64_t value) {
  apse_divisor by;
  by.shift = value == 1 ? 0 : (uint64_t)(64 - __builtin_clzll(value - 1));
  by.factor = (uint64_t)((((__uint128_t)1 << (63 + by.shift)) - 1) / value + 1);
  return by;
}

/** `number` is below 2^63. */
APSE_INLINE uint64_t apse_divide(uint64_t number, apse_divisor by) {
#ifdef __CUDA_ARCH__
  return __umul64hi(number << 1, by.factor) >> by.shift;
#else
  return (uint64_t)((__uint128_t)(number << 1) * by.factor >> 64) >> by.shift;
#endif
}

#endif
