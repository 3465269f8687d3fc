/* The types and operators that Apse can compute with. */
#ifndef APSE_ELEMENT_H
#define APSE_ELEMENT_H

#include <apse/base.h>

typedef int32_t apse_type;
enum {
  APSE_TYPE_BOOL = 1, /**< One byte, 0 or 1. */
  APSE_TYPE_INT8 = 2,
  APSE_TYPE_INT16 = 3,
  APSE_TYPE_INT32 = 4,
  APSE_TYPE_INT64 = 5,
  APSE_TYPE_UINT8 = 6,
  APSE_TYPE_UINT16 = 7,
  APSE_TYPE_UINT32 = 8,
  APSE_TYPE_UINT64 = 9,
  APSE_TYPE_FLOAT = 10,
  APSE_TYPE_DOUBLE = 11
};

/** Integers wrap round. On bools, a sum is `or` and a product `and`. */
typedef int32_t apse_op;
enum {
  APSE_OP_SUM = 1,
  APSE_OP_PRODUCT = 2,
  APSE_OP_MIN = 3, /**< NaN if any element is. */
  APSE_OP_MAX = 4, /**< Likewise. */
  APSE_OP_AND = 5, /**< Bitwise, so not for floating point. */
  APSE_OP_OR = 6,  /**< Likewise. */
  APSE_OP_XOR = 7  /**< Likewise. */
};

#endif
