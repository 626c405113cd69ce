/* Likelihoods: how the data scatter about the model's outputs. */
#ifndef FDNNUQ_LIKELIHOOD_H
#define FDNNUQ_LIKELIHOOD_H

#include <fdnnuq/base.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct fdnnuq_likelihood fdnnuq_likelihood;

/* Writes the log likelihood, which may be -inf. x holds every parameter of the prior; y holds the
 * model's outputs or a surrogate's. Returns 0 when done, > 0 to reject the point, < 0 to stop. */
typedef int32_t (*fdnnuq_loglik_fn)(void *user, const double *x, const double *y, double *logp);

/* Independent Gaussian errors, from n data and n sds, which are copied. An infinite sd means
 * "predict this output, do not fit it". */
FDNNUQ_API fdnnuq_status fdnnuq_likelihood_gaussian(fdnnuq_likelihood **out, size_t n,
                                                    const double *data, const double *sd);

/* A likelihood from a callback. `user` must outlive it: see fdnnuq_on_release. */
FDNNUQ_API fdnnuq_status fdnnuq_likelihood_create(fdnnuq_likelihood **out, fdnnuq_loglik_fn f,
                                                  void *user, const char *options);

/* Writes the log likelihood and its partial derivatives in x and in y, which arrive zeroed.
 * Returns as fdnnuq_loglik_fn does. */
typedef int32_t (*fdnnuq_loglik_gradient_fn)(void *user, const double *x, const double *y,
                                             double *logp, double *in_x, double *in_y);

/* Gives a callback likelihood its gradient; NULL removes it. Problems made earlier keep what they
 * had. Not while another thread uses the likelihood. */
FDNNUQ_API fdnnuq_status fdnnuq_likelihood_set_gradient(fdnnuq_likelihood *likelihood,
                                                        fdnnuq_loglik_gradient_fn gradient);

/* The calls below copy their arrays, and refuse bad entries by index. With the option
 * allow_missing=true a NaN datum is a missing observation; otherwise it is an error. The option
 * noise=NAME does what fdnnuq_likelihood_set_noise does, for all outputs. An infinite sd marks an
 * output that is predicted but not fitted. NULL for the sds stands for ones, and is allowed only
 * if every output gets a noise parameter. */

/* fdnnuq_likelihood_gaussian with options. */
FDNNUQ_API fdnnuq_status fdnnuq_likelihood_normal(fdnnuq_likelihood **out, size_t n,
                                                  const double *data, const double *sd,
                                                  const char *options);

/* Gaussian errors with a covariance [n][n], symmetric and positive definite. An infinite entry on
 * its diagonal marks an output that is not fitted. */
FDNNUQ_API fdnnuq_status fdnnuq_likelihood_correlated(fdnnuq_likelihood **out, size_t n,
                                                      const double *data, const double *covariance,
                                                      const char *options);

/* log data ~ N(log y, sd^2), for positive data. The likelihood is zero unless y > 0. */
FDNNUQ_API fdnnuq_status fdnnuq_likelihood_lognormal(fdnnuq_likelihood **out, size_t n,
                                                     const double *data, const double *sd,
                                                     const char *options);

/* (data - y) / scale has Student's t distribution with `degrees` degrees of freedom. */
FDNNUQ_API fdnnuq_status fdnnuq_likelihood_student(fdnnuq_likelihood **out, size_t n,
                                                   const double *data, const double *scale,
                                                   double degrees, const char *options);

/* Whole counts with Poisson distributions of mean y. The likelihood is zero where y < 0, but
 * for a solver's rounding: down to -(1e-4 + 1e-5 times the largest count), y stands for 0. */
FDNNUQ_API fdnnuq_status fdnnuq_likelihood_poisson(fdnnuq_likelihood **out, size_t n,
                                                   const double *counts, const char *options);

/* Makes the noise unknown: the sds of the `count` listed outputs, or of all if `outputs` is NULL,
 * are multiplied by the parameter with this label, whose prior must be positive. Call it once for
 * each group of outputs. Problems made earlier keep what they had. Not while another thread uses
 * the likelihood. A failed call changes nothing. */
FDNNUQ_API fdnnuq_status fdnnuq_likelihood_set_noise(fdnnuq_likelihood *likelihood,
                                                     const char *label, size_t count,
                                                     const size_t *outputs);

#ifdef __cplusplus
}
#endif
#endif
