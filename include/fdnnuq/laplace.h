/* The posterior's mode, and the Laplace approximation: a quick answer for few solves. */
#ifndef FDNNUQ_LAPLACE_H
#define FDNNUQ_LAPLACE_H

#include <fdnnuq/problem.h>

#ifdef __cplusplus
extern "C" {
#endif

/* It does not change, so any thread may read it. */
typedef struct fdnnuq_laplace fdnnuq_laplace;

/* Searches for modes as fdnnuq_infer does, and polishes the heaviest. The approximation is Gaussian
 * in the coordinates in which the prior is standard normal, with the Gauss-Newton Hessian, so it is
 * exact for a linear model with normal priors and noise. Returns the result with FDNNUQ_UNRELIABLE
 * if other modes hold over 1% of the mass, if max_solves ended the search, if the data are
 * impossible under the model, or if failed solves cut off over a twentieth of it. Any thread. */
FDNNUQ_API fdnnuq_status fdnnuq_laplace_create(fdnnuq_laplace **out, fdnnuq_problem *problem,
                                               const char *options);

/* Lends the point at which prior times likelihood is greatest, in the user's units, and the model's
 * outputs there. Any pointer but the first may be NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_laplace_mode(const fdnnuq_laplace *laplace, const double **x,
                                             size_t *dim, const double **y, size_t *n_out);

/* Writes the approximation's centre [dim], sds [dim] and covariance [dim][dim], mapped to the
 * user's units to first order. With normal priors the centre is the mode. Any of the three may be
 * NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_laplace_moments(const fdnnuq_laplace *laplace, double *centre,
                                                double *sd, double *covariance);

/* Writes `count` independent draws, [count][dim], which lie inside the prior. */
FDNNUQ_API fdnnuq_status fdnnuq_laplace_draw(const fdnnuq_laplace *laplace, size_t count,
                                             uint64_t seed, double *x);

/* A figure by name: "log_posterior" (log prior + log likelihood at the mode), "log_evidence",
 * "informed" (the directions in which the data outweigh the prior), "modes", "solves",
 * "adjoints", "cut_off" (the share that failed solves cut off) or "chi_square" (at the mode; NaN
 * for a callback likelihood). */
FDNNUQ_API fdnnuq_status fdnnuq_laplace_stat(const fdnnuq_laplace *laplace, const char *key,
                                             double *value);

#ifdef __cplusplus
}
#endif
#endif
