/* FROZEN: never edit this file. It stands for programs written against Apse 0.1, so if it stops
 * building or running, mend Apse. New interfaces get a new file. */
#ifndef EXPECT_H
#define EXPECT_H

#include <apse/base.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPECT(...)                                                                              \
  do {                                                                                           \
    if (!(__VA_ARGS__)) {                                                                        \
      fprintf(stderr, "%s:%d: expected %s (last error: %s)\n", __FILE__, __LINE__, #__VA_ARGS__, \
              apse_last_error());                                                                \
      _Exit(1);                                                                                  \
    }                                                                                            \
  } while (0)
#define OK(...) EXPECT((__VA_ARGS__) == APSE_OK)

#endif
