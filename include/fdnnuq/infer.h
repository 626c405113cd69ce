/* Inference: from a problem to its posterior. */
#ifndef FDNNUQ_INFER_H
#define FDNNUQ_INFER_H

#include <fdnnuq/posterior.h>
#include <fdnnuq/problem.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Samples the posterior. By default it finds the modes, learns a surrogate near them, and corrects
 * each of the surrogate's draws with one true solve, until every parameter has target_ess.
 *
 * FDNNUQ_OK means that the posterior passed every check. With FDNNUQ_UNRELIABLE, *out is set too,
 * and fdnnuq_last_error says which it failed; a cancelled run that has draws ends so. With
 * FDNNUQ_PENDING or an error, *out is NULL. The same problem, options and seed give the same draws
 * on the same kind of processor. Any thread, and several at once. */
FDNNUQ_API fdnnuq_status fdnnuq_infer(fdnnuq_posterior **out, fdnnuq_problem *problem,
                                      const char *options);

#ifdef __cplusplus
}
#endif
#endif
