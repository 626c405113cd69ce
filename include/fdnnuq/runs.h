/* Runs: the solves that a journal holds. */
#ifndef FDNNUQ_RUNS_H
#define FDNNUQ_RUNS_H

#include <fdnnuq/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One thread at a time may use it. */
typedef struct fdnnuq_runs fdnnuq_runs;

/* Opens the solves that the journal holds now, in the order in which they ended; adjoints and
 * interruptions are left out. The file is not changed, and a live run is not disturbed. Returns
 * FDNNUQ_ERROR_IO if it cannot be read, and FDNNUQ_ERROR_FORMAT if it is foreign or damaged. */
FDNNUQ_API fdnnuq_status fdnnuq_runs_open(fdnnuq_runs **out, const char *journal);

/* The numbers of runs, inputs and outputs. Any of the pointers may be NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_runs_sizes(const fdnnuq_runs *runs, size_t *count, size_t *n_in,
                                           size_t *n_out);

/* Copies `count` runs, from run `first` on, to x [count][n_in] and y [count][n_out], with NaN in
 * the row of a failed run. Either array may be NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_runs_get(fdnnuq_runs *runs, size_t first, size_t count, double *x,
                                         double *y);

/* Why a run failed, or "" if it did not. Lent until the next call on `runs`. */
FDNNUQ_API fdnnuq_status fdnnuq_runs_failure(fdnnuq_runs *runs, size_t index, const char **reason);

/* Adds the caller's own runs to a journal, which is created if need be. They serve later
 * inferences as training data. A row of y that is not all finite marks a failed run, and a point
 * that the journal has already is passed over. Any thread. Returns FDNNUQ_ERROR_IO if a live run
 * is using the journal. */
FDNNUQ_API fdnnuq_status fdnnuq_runs_import(const char *journal, size_t n_in, size_t n_out,
                                            size_t count, const double *x, const double *y);

#ifdef __cplusplus
}
#endif
#endif
