/* What a benchmark case in C needs: checks, clocks and result rows. See bench/README.md. */
#ifndef BENCH_HARNESS_H
#define BENCH_HARNESS_H

#include <fdnnuq.h>
#include <stdbool.h>

/* Whether this is bench/run --quick. */
bool bench_quick(void);

/* Ends the case as failed, with the message, unless the condition holds. */
void bench_require(bool condition, const char *format, ...) __attribute__((format(printf, 2, 3)));

#define BENCH_OK(call) bench_ok(call, #call)
void bench_ok(fdnnuq_status status, const char *call);

double bench_cpu_seconds(void);
double bench_wall_seconds(void);

typedef struct bench_job {
  void (*run)(void *context);
  void *context;
  double seconds; /* the result: CPU time for one run */
} bench_job;

/* Times the jobs in turn, for several rounds, and keeps each one's best. */
void bench_time(size_t count, bench_job *jobs);

typedef struct bench_result {
  const char *work;
  const char *unit; /* "s" is shown as ms, us or ns where that reads better */
  double ours;
  const char *peer; /* its name, or NULL if there is none */
  double theirs;
  double target; /* the least ratio; with no peer, a bound on `ours`; 0 for none */
  bool higher_is_better;
} bench_result;

/* BENCH_ROW(.work = "One solve", .unit = "s", .ours = a, .peer = "X", .theirs = b, .target = 2) */
#define BENCH_ROW(...) bench_row(&(bench_result){__VA_ARGS__})
void bench_row(const bench_result *row);

#endif
