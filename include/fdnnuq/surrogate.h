/* Surrogates: models that imitate a solver by POD and a fractional network. */
#ifndef FDNNUQ_SURROGATE_H
#define FDNNUQ_SURROGATE_H

#include <fdnnuq/model.h>
#include <fdnnuq/prior.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Solves `model` at a Latin hypercube of `snapshots` points of the prior, and trains on the solves
 * that succeed. The result is a thread-safe model with an adjoint, which needs neither argument
 * afterwards. Returns FDNNUQ_ERROR_SOLVER, with the cause, if the solver fails everywhere, and
 * FDNNUQ_ERROR_BUDGET, before any solve, if `snapshots` is over max_solves. */
FDNNUQ_API fdnnuq_status fdnnuq_surrogate_train(fdnnuq_model **out, fdnnuq_model *model,
                                                fdnnuq_prior *prior, const char *options);

/* The same with reports to `progress`, which may be NULL. Cancelling gives FDNNUQ_ERROR_STOPPED. */
FDNNUQ_API fdnnuq_status
fdnnuq_surrogate_train_with_progress(fdnnuq_model **out, fdnnuq_model *model, fdnnuq_prior *prior,
                                     const char *options, fdnnuq_progress_fn progress, void *user);

/* Trains on stored runs, x [count][n_in] and y [count][n_out]. A run with an output that is not
 * finite has failed, and is left out. Fails on such an input, or if no run is left. */
FDNNUQ_API fdnnuq_status fdnnuq_surrogate_fit(fdnnuq_model **out, size_t count, size_t n_in,
                                              size_t n_out, const double *x, const double *y,
                                              const char *options);

/* The same with reports to `progress`, which may be NULL. Cancelling gives FDNNUQ_ERROR_STOPPED. */
FDNNUQ_API fdnnuq_status fdnnuq_surrogate_fit_with_progress(
    fdnnuq_model **out, size_t count, size_t n_in, size_t n_out, const double *x, const double *y,
    const char *options, fdnnuq_progress_fn progress, void *user);

/* The calls below fail on a model that is not a surrogate. Any thread may make them. */

/* The keys are rank; snapshots (the runs that trained it); failed_solves; adjoints; rms_error (of
 * one output, on held-out runs); error (held out, as a share of the outputs' spread); and
 * pod_error (the part of that which the modes cannot hold). */
FDNNUQ_API fdnnuq_status fdnnuq_surrogate_stat(const fdnnuq_model *surrogate, const char *key,
                                               double *value);

/* Lends each output's root-mean-square error on held-out runs, [n_out]. */
FDNNUQ_API fdnnuq_status fdnnuq_surrogate_errors(const fdnnuq_model *surrogate,
                                                 const double **errors);

/* Lends the inputs at which it was trained, [count][n_in]. */
FDNNUQ_API fdnnuq_status fdnnuq_surrogate_inputs(const fdnnuq_model *surrogate,
                                                 const double **inputs, size_t *count);

/* Saves to a netCDF file, which replaces `path` only if all of it is written. It refuses to replace
 * a journal, or another kind of saved object. */
FDNNUQ_API fdnnuq_status fdnnuq_surrogate_write(const fdnnuq_model *surrogate, const char *path);

/* Loads the same bits. A truncated, damaged or foreign file gives FDNNUQ_ERROR_FORMAT. */
FDNNUQ_API fdnnuq_status fdnnuq_surrogate_read(fdnnuq_model **out, const char *path);

#ifdef __cplusplus
}
#endif
#endif
