/* The one door for true solves. It alone counts them, handles their failures, journals them and
 * spreads them over workers. */
#ifndef FQ_WORKERS_DOOR_H
#define FQ_WORKERS_DOOR_H

#include "base/options.h"
#include "base/progress.h"
#include "model/model.h"
#include "workers/absurd.h"

/* Filled by fq_door_options, which every call that runs a solver parses beside its own table. */
typedef struct fq_door_settings {
  size_t workers, max_solves, retries;
  bool processes, retry_interrupted;
  const char *journal;
  double max_seconds, solve_timeout, journal_tolerance, journal_sync;
} fq_door_settings;

extern const fq_option_table fq_door_options;

typedef enum { FQ_SOLVED, FQ_FAILED, FQ_INTERRUPTED } fq_outcome;

typedef struct fq_door_counts {
  /* What one worker would have run, replayed solves included: decisions may rest on these. */
  size_t solves, adjoints, failed, interrupted;
  /* What depends on the workers and on chance: these may only be reported. */
  size_t wasted, retried, replayed, checks;
} fq_door_counts;

typedef struct fq_door fq_door;

/* `fingerprint` identifies the run: the same one replays a journal, and any other finds the
 * journal's solves in fq_door_stored. `progress` may be NULL. Open before starting any thread. */
fdnnuq_status fq_door_open(fq_door **out, fdnnuq_model *model, const fq_door_settings *settings,
                           uint64_t fingerprint, fq_progress *progress);

/* fq_door_open, for a caller that has data. A solve with an absurd output has failed. */
fdnnuq_status fq_door_open_with_scale(fq_door **out, fdnnuq_model *model,
                                      const fq_door_settings *settings, uint64_t fingerprint,
                                      fq_progress *progress, fq_output_scale scale);

/* If so, the last error names the output. */
bool fq_door_is_absurd(const fq_door *door, const double *y);

/* NULL is allowed. Leaves the last error as it was. */
void fq_door_close(fq_door *door);

/* Solves x [count][n_in] into y [count][n_out], with NaN in the rows that are not FQ_SOLVED.
 * A point's failure is an outcome, not an error. Returns FDNNUQ_ERROR_BUDGET, having solved
 * nothing, if `count` is over fq_door_remaining; FDNNUQ_ERROR_STOPPED if the solver, the progress
 * callback or the clock ends the run, or if the solver has stopped working at every point;
 * FDNNUQ_PENDING if the user must supply the solves. */
fdnnuq_status fq_door_solve(fq_door *door, size_t count, const double *x, double *y,
                            fq_outcome *outcomes);

/* The same for adjoints: v is [count][n_out] and jt_v is [count][n_in]. */
fdnnuq_status fq_door_adjoint(fq_door *door, size_t count, const double *x, const double *v,
                              double *jt_v, fq_outcome *outcomes);

/* Solves each point and follows it at once by the adjoint of v = cotangent(i, y_i), so that a
 * solver which keeps its last factorisation reuses it. The callback runs on the caller's thread,
 * at most once for each point, in any order. */
typedef fdnnuq_status (*fq_cotangent_fn)(void *context, size_t index, const double *y, double *v);
fdnnuq_status fq_door_solve_with_adjoint(fq_door *door, size_t count, const double *x, double *y,
                                         fq_cotangent_fn cotangent, void *context, double *jt_v,
                                         fq_outcome *outcomes);

/* How many points can be solved in the time of one: `workers`, the groups of MPI ranks, or 1 for a
 * model whose solves must take turns. */
size_t fq_door_width(const fq_door *door);

/* How many workers would be idle if fq_door_solve were now given these points. It is 0 if all of
 * them have been solved ahead, or if the budget is too near. */
size_t fq_door_spare(const fq_door *door, size_t count, const double *x);

/* Names points that later calls will probably ask for, likeliest first. Idle workers solve them
 * during the next fq_door_solve. They count as solves only once asked for, with the same bits. */
fdnnuq_status fq_door_hint(fq_door *door, size_t count, const double *x);

/* Polls progress and max_seconds, for loops that go a long time without a solve. */
fdnnuq_status fq_door_poll(fq_door *door);

/* The solves and adjoints that max_solves still allows. */
size_t fq_door_remaining(const fq_door *door);

fq_door_counts fq_door_count(const fq_door *door);

/* Why the first failed solve failed, or else why the first was interrupted, or "". Lent. */
const char *fq_door_first_failure(const fq_door *door);

/* Why the first solve that stayed interrupted was, or "". Lent. */
const char *fq_door_first_interruption(const fq_door *door);

/* Solves that other runs left in the journal before this run first began. */
size_t fq_door_stored_count(const fq_door *door);

/* Reads one of them, with NaN in y if it failed. y may be NULL. */
fdnnuq_status fq_door_stored(fq_door *door, size_t index, double *x, double *y);

#endif
