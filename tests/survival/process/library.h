/* What a library that uses Apse offers to a program that knows nothing of it. */
#ifndef APSE_TESTS_LIBRARY_H
#define APSE_TESTS_LIBRARY_H

#include <stdint.h>

/** Each returns -1 if Apse fails. */
struct library {
  int (*start)(void);
  int (*stop)(void);
  /** Gives the address of a block of GPU 0 that holds `value`. */
  int64_t (*keep)(int64_t value);
  /** Reads such a block, and frees it. */
  int64_t (*take)(int64_t address);
  int64_t (*live_blocks)(void);
  const char* (*last_error)(void);
};

#endif
