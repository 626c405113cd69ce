/* Identifiability: what the data can and cannot determine. Any thread may make these calls. */
#ifndef FDNNUQ_IDENTIFY_H
#define FDNNUQ_IDENTIFY_H

#include <fdnnuq/calibrate.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct fdnnuq_identifiability fdnnuq_identifiability;

/* Examines the Jacobian of the weighted residuals at x [dim], for about 7 n_in solves, or up to
 * 50 n_in if the solver rounds its outputs. The values of the data play no part, so a design can be
 * judged before there are any. A lost direction is a finding, and not a failure. Gives
 * FDNNUQ_ERROR_SOLVER if the model fails at or near x, and FDNNUQ_ERROR_UNAVAILABLE for a callback
 * likelihood. */
FDNNUQ_API fdnnuq_status fdnnuq_identify(fdnnuq_identifiability **out, fdnnuq_problem *problem,
                                         const double *x, const char *options);

/* Lends the directions in which the parameters can move unseen, [count][dim]: unit vectors in the
 * user's units, combined so that each has few entries. Here and below, any pointer may be NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_identifiability_lost(const fdnnuq_identifiability *result,
                                                     const double **directions, size_t *count,
                                                     size_t *dim);

/* Lends the singular values [dim] of the Jacobian with unit columns, each over the largest. */
FDNNUQ_API fdnnuq_status fdnnuq_identifiability_spectrum(const fdnnuq_identifiability *result,
                                                         const double **values);

/* Lends the standard errors [dim] and the correlations [dim][dim] of the linearised fit. A
 * parameter in a lost direction has an infinite error, and NaN for its correlations. */
FDNNUQ_API fdnnuq_status fdnnuq_identifiability_errors(const fdnnuq_identifiability *result,
                                                       const double **errors,
                                                       const double **correlations);

/* Lends the lost directions and the strong correlations by name, ending in a newline. */
FDNNUQ_API fdnnuq_status fdnnuq_identifiability_summary(const fdnnuq_identifiability *result,
                                                        const char **text);

/* The three calls below fit again. They return FDNNUQ_UNRELIABLE, with their results written, if a
 * fit fails to converge or proves better than the calibration. */

/* The profile likelihood: holds the parameter with this label at each of `count` values, fits the
 * others, and writes how far the misfit rises, [count]; +inf where there is no solution. Unless
 * NULL, `points` takes the fits, [count][dim]. */
FDNNUQ_API fdnnuq_status fdnnuq_calibration_profile(const fdnnuq_calibration *calibration,
                                                    const char *label, size_t count,
                                                    const double *values, double *rises,
                                                    double *points, const char *options);

/* The profile's confidence interval at `level`, such as 0.95. An end that the data do not set is
 * the prior's bound, which may be infinite. */
FDNNUQ_API fdnnuq_status fdnnuq_calibration_interval(const fdnnuq_calibration *calibration,
                                                     const char *label, double level, double *lower,
                                                     double *upper, const char *options);

/* Takes the calibration for the truth, and fits `count` noisy copies of its outputs, with its
 * weights. Writes the estimates, [count][dim], and each parameter's mean of |estimate / truth - 1|,
 * [dim], which is NaN where the truth is 0 or the model does not see it. Either may be NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_calibration_refit(const fdnnuq_calibration *calibration,
                                                  size_t count, double *estimates,
                                                  double *relative_errors, const char *options);

#ifdef __cplusplus
}
#endif
#endif
