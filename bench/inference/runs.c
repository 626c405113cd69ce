#include "runs.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

outcome infer(fdnnuq_problem *problem, const char *options, int seed) {
  outcome run;
  double began = bench_cpu_seconds();
  fdnnuq_status status = fdnnuq_infer(&run.posterior, problem, words("%s seed=%d", options, seed));
  run.seconds = bench_cpu_seconds() - began;
  bench_require(status >= 0, "%s: %s", options, fdnnuq_last_error());
  double adjoints;
  BENCH_OK(fdnnuq_posterior_stat(run.posterior, "solves", &run.solves));
  BENCH_OK(fdnnuq_posterior_stat(run.posterior, "adjoints", &adjoints));
  BENCH_OK(fdnnuq_posterior_stat(run.posterior, "min_ess", &run.ess));
  run.solves += adjoints;
  run.ok = status == FDNNUQ_OK;
  return run;
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median(size_t count, double *values) {
  qsort(values, count, sizeof *values, ascending);
  return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

double largest(size_t count, double *values) {
  median(count, values);
  return values[count - 1];
}

const char *words(const char *format, ...) {
  static char text[400];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  return text;
}
