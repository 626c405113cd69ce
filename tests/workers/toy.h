/* A solver that misbehaves on request, and counts its runs across threads and processes. */
#ifndef TEST_WORKERS_TOY_H
#define TEST_WORKERS_TOY_H

#include "check.h"
#include <stdatomic.h>

enum { TOY_IN = 2, TOY_OUT = 3 };

/* The solves that check a journal, when none needs a second chance. */
enum { CHECKS = 8 };

/* What it does where x[0] > edge. */
typedef enum { TOY_SOLVES, TOY_FAILS, TOY_STOPS, TOY_CRASHES, TOY_EXITS, TOY_HANGS } toy_habit;

typedef struct {
  toy_habit habit;
  double edge;
  unsigned microseconds, microseconds_past_edge;
  double drift;       /* added to output 1 */
  size_t crash_every; /* runs */
  size_t hang_at;     /* this run, from 1 */
  atomic_bool released;
  atomic_size_t started, finished, adjoints, running, most_running, highest_worker;
} toy;

/* Zeroed, in memory shared with forked processes. Lasts as long as the program. */
toy *toy_create(void);

void toy_outputs(const double *x, double *y);
void toy_transposed(const double *x, const double *v, double *jt_v);
int32_t toy_forward(void *user, const double *x, double *y);
int32_t toy_adjoint(void *user, const double *x, const double *v, double *jt_v);
fdnnuq_model *toy_model(toy *self, const char *options);

/* Formats into storage that is good for the next few calls on this thread. */
const char *text(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A path in the scratch folder at which there is no file. Good until the next call. */
const char *fresh_path(void);

/* The number of runs in a journal. */
size_t count_runs(const char *path);

#endif
