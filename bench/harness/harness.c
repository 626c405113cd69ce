#include "harness.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

bool bench_quick(void) {
  return getenv("FDNNUQ_BENCH_QUICK") != NULL;
}

void bench_require(bool condition, const char *format, ...) {
  if (condition)
    return;
  va_list arguments;
  va_start(arguments, format);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fputc('\n', stderr);
  exit(1);
}

void bench_ok(fdnnuq_status status, const char *call) {
  bench_require(status == FDNNUQ_OK, "%s: %s", call, fdnnuq_last_error());
}

static double seconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double bench_cpu_seconds(void) {
  return seconds(CLOCK_PROCESS_CPUTIME_ID);
}

double bench_wall_seconds(void) {
  return seconds(CLOCK_MONOTONIC);
}

/* Doubles the repeats until they outlast the clock's own cost by far. */
static double time_round(const bench_job *job) {
  for (size_t repeats = 1;; repeats *= 2) {
    double start = bench_cpu_seconds();
    for (size_t i = 0; i < repeats; i++)
      job->run(job->context);
    double spent = bench_cpu_seconds() - start;
    if (spent >= 0.02)
      return spent / (double)repeats;
  }
}

void bench_time(size_t count, bench_job *jobs) {
  for (int round = 0; round < (bench_quick() ? 3 : 7); round++)
    for (size_t i = 0; i < count; i++)
      jobs[i].seconds = fmin(round ? jobs[i].seconds : INFINITY, time_round(&jobs[i]));
}

void bench_row(const bench_result *row) {
  printf("ROW\t%s\t%s\t%.9g\t%s\t%.9g\t%.9g\t%d\n", row->work, row->unit, row->ours,
         row->peer ? row->peer : "", row->theirs, row->target, row->higher_is_better);
  fflush(stdout);
}
