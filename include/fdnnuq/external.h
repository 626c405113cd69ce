/* Models that run outside this process: executables and UM-Bridge servers. */
#ifndef FDNNUQ_EXTERNAL_H
#define FDNNUQ_EXTERNAL_H

#include <fdnnuq/model.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A model that runs `argv... PARAMS RESULTS`, with no shell, in a fresh folder for each solve.
 * `argv` ends with NULL, and is copied. Paths are resolved now, against the current folder.
 *
 * With templates= and instructions= (PEST's) no arguments are appended, and n_in and n_out may be
 * 0 to take what the files hold. fdnnuq_model_names then lends the names in their order of first
 * appearance, and fdnnuq_model_set_names with the same names chooses another order.
 *
 * Any number of threads may solve at once. A solve gives FDNNUQ_NO_SOLUTION for an exit status
 * other than 0 or an output that cannot be read, FDNNUQ_ERROR_INTERRUPTED for a time-out or a
 * death by signal, and FDNNUQ_ERROR_SOLVER if the program cannot be started. */
FDNNUQ_API fdnnuq_status fdnnuq_command_model_create(fdnnuq_model **out, size_t n_in, size_t n_out,
                                                     const char *const *argv, const char *options);

/* The result of a dry run. It does not change, so any thread may read it. */
typedef struct fdnnuq_dry_run fdnnuq_dry_run;

/* Solves a command model once at x, and keeps the folder, which is the caller's to delete. Any
 * thread. `observed` and `sd` hold n_out values each; `sd`, or both, may be NULL. If the solve
 * fails, its status is returned, *out is NULL and the message names the kept folder. */
FDNNUQ_API fdnnuq_status fdnnuq_command_dry_run(fdnnuq_dry_run **out, fdnnuq_model *model,
                                                const double *x, const double *observed,
                                                const double *sd);

/* Lends a table of simulated against observed values, the kept folder's path, and the n_out
 * simulated values. Any of the three pointers may be NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_dry_run_result(const fdnnuq_dry_run *run, const char **listing,
                                               const char **folder, const double **simulated);

/* A model served over UM-Bridge's protocol 1.0 at `url`, which is asked for its sizes now. `name`
 * may be NULL if the server has only one model. Several input or output vectors are joined in
 * order. The model has an adjoint if the server offers gradients.
 *
 * Any number of threads may solve at once. A solve gives FDNNUQ_NO_SOLUTION for an error reply or
 * a value that is not finite, FDNNUQ_ERROR_INTERRUPTED for a time-out, and FDNNUQ_ERROR_SOLVER if
 * the server stays out of reach. */
FDNNUQ_API fdnnuq_status fdnnuq_umbridge_model_create(fdnnuq_model **out, const char *url,
                                                      const char *name, const char *options);

#ifdef __cplusplus
}
#endif
#endif
