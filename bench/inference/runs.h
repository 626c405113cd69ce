/* One inference, and what the benchmarks ask of many. */
#ifndef BENCH_RUNS_H
#define BENCH_RUNS_H

#include "harness.h"

enum { MOST_SEEDS = 20 };

typedef struct outcome {
  fdnnuq_posterior *posterior; /* the caller's to release */
  bool ok;
  double solves; /* with the adjoints */
  double ess, seconds;
} outcome;

/* Infers with a seed. An error ends the case. */
outcome infer(fdnnuq_problem *problem, const char *options, int seed);

/* These sort the values. */
double median(size_t count, double *values);
double largest(size_t count, double *values);

/* Formats a row's words. Good until the next call. */
const char *words(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
