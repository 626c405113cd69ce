/* Calibration: the parameters that fit the data best, within bounds. */
#ifndef FDNNUQ_CALIBRATE_H
#define FDNNUQ_CALIBRATE_H

#include <fdnnuq/problem.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A calibration does not change, so any thread may read it. It keeps its problem alive. */
typedef struct fdnnuq_calibration fdnnuq_calibration;

/* Bounded least squares from several starts: the problem's own, and then the best of some draws
 * from the prior. The prior gives the names and the bounds, but its density is not used. With a
 * likelihood that is not Gaussian the fit is by maximum likelihood; one from a callback gives
 * FDNNUQ_ERROR_UNAVAILABLE. With FDNNUQ_UNRELIABLE *out is set too: the best descent did not
 * converge, or the run was cut short. Any thread. */
FDNNUQ_API fdnnuq_status fdnnuq_calibrate(fdnnuq_calibration **out, fdnnuq_problem *problem,
                                          const char *options);

/* Lends the best parameters [dim] and the outputs there [n_out]. Any pointer may be NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_calibration_best(const fdnnuq_calibration *calibration,
                                                 const double **x, size_t *dim, const double **y,
                                                 size_t *n_out);

/* Lends where each descent ended, [count][dim], and its misfit, [count], in the order in which they
 * ran. Any pointer may be NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_calibration_descents(const fdnnuq_calibration *calibration,
                                                     const double **x, const double **misfits,
                                                     size_t *count);

/* The keys are misfit (the negative log likelihood), chi_square (the sum of squared residuals over
 * their variances), starts, agreeing (descents that reached the best misfit), solves and
 * failed_solves. */
FDNNUQ_API fdnnuq_status fdnnuq_calibration_stat(const fdnnuq_calibration *calibration,
                                                 const char *key, double *value);

/* Lends a summary for people, ending in a newline. It says whether the model fits the data. */
FDNNUQ_API fdnnuq_status fdnnuq_calibration_summary(const fdnnuq_calibration *calibration,
                                                    const char **text);

#ifdef __cplusplus
}
#endif
#endif
