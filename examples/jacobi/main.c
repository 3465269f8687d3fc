/* jacobi: the command line of solve.c, and a check of its answer. */
#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "jacobi.h"

enum { SUCCESS = 0, FAILURE = 1, BAD_USAGE = 2 };

static const char usage[] =
    "Finds the steady temperature of a plate with one hot edge, by Jacobi's method on a GPU.\n"
    "Usage: jacobi [OPTIONS]\n\n"
    "  --n N           The plate has N x N points (32)\n"
    "  --tolerance X   Stop once no point changes by more (1e-5)\n"
    "  --iterations N  Give up after so many (1000000)\n"
    "  --weight X      How far each step goes (1). Well above 1 it diverges, and the kernel "
    "halts.\n"
    "  --json          Print one JSON object\n"
    "  -h, --help      Print this\n";

struct command {
  struct jacobi_problem problem;
  bool json, help;
};

static bool read_real(const char* name, double least, double most, double* value) {
  char* end = NULL;
  *value = strtod(optarg, &end);
  if (end != optarg && *end == '\0' && *value >= least && *value <= most) return true;
  fprintf(stderr, "jacobi: --%s is '%s', not a number from %g to %g\n", name, optarg, least, most);
  return false;
}

static bool read_count(const char* name, double most, int64_t* count) {
  double value = 0;
  if (!read_real(name, 1, most, &value)) return false;
  *count = (int64_t)value;
  if ((double)*count == value) return true;
  fprintf(stderr, "jacobi: --%s is '%s', not a whole number\n", name, optarg);
  return false;
}

static bool read_option(int letter, struct command* command) {
  struct jacobi_problem* const problem = &command->problem;
  switch (letter) {
    case 'n': return read_count("n", 100000, &problem->n);
    case 't': return read_real("tolerance", 1e-12, 1, &problem->tolerance);
    case 'i': return read_count("iterations", 1e15, &problem->most_iterations);
    case 'w': return read_real("weight", 0.01, 2, &problem->weight);
    case 'j': command->json = true; return true;
    case 'h': command->help = true; return true;
    default: return false; /* getopt_long() has said why. */
  }
}

static bool read_command(int argc, char** argv, struct command* command) {
  static const struct option options[] = {{"n", required_argument, NULL, 'n'},
                                          {"tolerance", required_argument, NULL, 't'},
                                          {"iterations", required_argument, NULL, 'i'},
                                          {"weight", required_argument, NULL, 'w'},
                                          {"json", no_argument, NULL, 'j'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
  /* NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread so far */
  for (int letter; (letter = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
    if (!read_option(letter, command)) return false;
  }
  if (optind < argc) fprintf(stderr, "jacobi: unexpected argument %s; try --help\n", argv[optind]);
  return optind >= argc;
}

static double temperature(const double* plate, int64_t n, int64_t i, int64_t j) {
  if (i == n) return 1;
  return i < 0 || j < 0 || j == n ? 0 : plate[i * n + j];
}

/* A further step, taken by the host, moves no point by more than the last change allows. */
static bool is_steady(const struct jacobi_problem* problem, const double* plate) {
  const int64_t n = problem->n;
  const double weight = problem->weight;
  const double rounding = 1e-15;
  const double allowed = (fabs(1 - weight) + weight) * problem->tolerance + rounding;
  bool steady = true;
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; j < n; ++j) {
      const double around = temperature(plate, n, i - 1, j) + temperature(plate, n, i + 1, j) +
                            temperature(plate, n, i, j - 1) + temperature(plate, n, i, j + 1);
      steady = steady && weight * fabs(around / 4 - plate[i * n + j]) <= allowed;
    }
  }
  return steady;
}

static int report_answer(const struct command* command, const struct jacobi_answer* answer) {
  const int64_t n = command->problem.n;
  const double centre = answer->plate[n / 2 * n + n / 2];
  const char* const backend = apse_backend_name(apse_active_backend());
  const bool valid = is_steady(&command->problem, answer->plate);
  if (command->json) {
    printf("{\n  \"n\": %" PRId64 ",\n  \"iterations\": %" PRId64 ",\n", n, answer->iterations);
    printf("  \"change\": %.17g,\n  \"centre\": %.17g,\n", answer->change, centre);
    printf("  \"backend\": \"%s\",\n  \"valid\": %s\n}\n", backend, valid ? "true" : "false");
  } else {
    printf("After %" PRId64
           " iterations on %s the centre is at %.6f, and the last change was %.3g\n",
           answer->iterations, backend, centre, answer->change);
  }
  if (!valid) fputs("jacobi: the plate is not steady to within the tolerance\n", stderr);
  return valid && fflush(stdout) == 0 ? SUCCESS : FAILURE;
}

static int report_failure(apse_status status) {
  int32_t code = 0;
  int32_t line = 0;
  if (apse_last_halt(&code, &line) == APSE_OK && code == JACOBI_ASSERTION_FAILED) {
    fprintf(stderr, "jacobi: the assertion on line %" PRId32 " failed; lower --weight\n", line);
  } else {
    fprintf(stderr, "jacobi: %s\n", apse_last_error());
  }
  return status == APSE_ERR_CONFIG ? BAD_USAGE : FAILURE;
}

static int solve_and_report(const struct command* command) {
  const size_t n = (size_t)command->problem.n;
  struct jacobi_answer answer = {.plate = malloc(n * n * sizeof(double))};
  const apse_status status = answer.plate == NULL
                                 ? apse_set_error(APSE_ERR_NO_MEMORY, "no room for the plate")
                                 : jacobi_solve(&command->problem, &answer);
  const int code = status == APSE_OK ? report_answer(command, &answer) : report_failure(status);
  free(answer.plate);
  return code;
}

int main(int argc, char** argv) {
  struct command command = {
      .problem = {.n = 32, .weight = 1, .tolerance = 1e-5, .most_iterations = 1000000}};
  if (!read_command(argc, argv, &command)) return BAD_USAGE;
  if (command.help) return fputs(usage, stdout) < 0 ? FAILURE : SUCCESS;

  apse_status status = apse_init(NULL);
  if (status != APSE_OK) return report_failure(status);
  const int code = apse_here().locale == 0 ? solve_and_report(&command) : SUCCESS;
  status = apse_finalize();
  return status == APSE_OK ? code : report_failure(status);
}
