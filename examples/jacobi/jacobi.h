/* What a compiler might emit for this program, which finds the steady temperature of a plate with
 * one hot edge. solve.c is its host code, and its two loops are kernels in an image.
 *
 *    1  on here.gpus[0] {
 *    2    var A, B: [0..n+1, 0..n+1] real;
 *    3    forall j in 1..n { A[n+1, j] = 1; B[n+1, j] = 1; }
 *    4    do {
 *    5      change = 0;
 *    6      forall (i, j) in {1..n, 1..n} with (max reduce change) {
 *    7        B[i, j] = (1 - weight) * A[i, j]
 *    8                  + weight * (A[i-1, j] + A[i+1, j] + A[i, j-1] + A[i, j+1]) / 4;
 *    9        assert(0 <= B[i, j] && B[i, j] <= 1);
 *   10        change reduce= abs(B[i, j] - A[i, j]);
 *   11      }
 *   12      A <=> B;
 *   13      iterations += 1;
 *   14    } while change > tolerance && iterations < most_iterations;
 *   15    plate = A[1..n, 1..n];
 *   16  }
 */
#ifndef JACOBI_H
#define JACOBI_H

#include <apse/apse.h>

/** The halt of line 9. Codes mean what the compiler wants them to. */
enum { JACOBI_ASSERTION_FAILED = 1, JACOBI_ASSERTION_LINE = 9 };

struct jacobi_problem {
  int64_t n;
  double weight;
  double tolerance;
  int64_t most_iterations;
};

struct jacobi_answer {
  double* plate; /**< The caller's n x n elements, by rows. */
  double change;
  int64_t iterations;
};

/** Needs Apse to be running, and returns with the answer. */
apse_status jacobi_solve(const struct jacobi_problem* problem, struct jacobi_answer* answer);

/** Loads the kernels for the running back end, from an image that is part of the program. */
apse_status jacobi_load_image(apse_image** image);

#endif
