/* Priors: named parameters and their distributions. */
#ifndef FDNNUQ_PRIOR_H
#define FDNNUQ_PRIOR_H

#include <fdnnuq/base.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct fdnnuq_prior fdnnuq_prior;

/* An empty prior. Any thread may read a prior, but not while another adds to it. */
FDNNUQ_API fdnnuq_status fdnnuq_prior_create(fdnnuq_prior **out);

/* Appends a parameter. The families are uniform(lo, hi), loguniform(lo, hi), normal(mean, sd),
 * lognormal(mu, sigma), cauchy(location, scale), gamma(shape, rate) and beta(a, b). Options:
 * lower= and upper= truncate, size= makes a vector, and with to_model=false the likelihood sees
 * the parameter but the solver does not. The name, which is copied, is any UTF-8 text of up to
 * 200 bytes without control characters, and must be new. A failed addition changes nothing. */
FDNNUQ_API fdnnuq_status fdnnuq_prior_add(fdnnuq_prior *prior, const char *name, const char *family,
                                          double a, double b, const char *options);

/* Appends a vector of n parameters that are jointly Gaussian. The mean [n] and the covariance
 * [n][n], which must be symmetric and positive definite, are copied. Option: to_model=. */
FDNNUQ_API fdnnuq_status fdnnuq_prior_add_correlated(fdnnuq_prior *prior, const char *name,
                                                     size_t n, const double *mean,
                                                     const double *covariance, const char *options);

/* One of a distribution's functions. With upper = 0 a probability is that of the values below a
 * point, and with upper = 1 that of those above it: SciPy's ppf and isf are a quantile function,
 * and its cdf and sf a distribution function. Returns 0, or else fails the call that it serves. */
typedef int32_t (*fdnnuq_distribution_fn)(void *user, int32_t upper, double argument,
                                          double *result);

/* Appends a parameter with any continuous distribution; the options are fdnnuq_prior_add's. The
 * quantiles of probability 0 give the ends of the support, and may be infinite. The distribution
 * is tabulated: the callbacks run around a thousand times, on this thread, and never after the
 * call returns. Functions that disagree, or that describe a discrete distribution, are refused. */
FDNNUQ_API fdnnuq_status fdnnuq_prior_add_custom(fdnnuq_prior *prior, const char *name,
                                                 fdnnuq_distribution_fn quantile,
                                                 fdnnuq_distribution_fn cdf, void *user,
                                                 const char *options);

/* The numbers of all parameters, of those that the solver sees, and of variables (calls that added
 * to the prior). Any pointer may be NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_prior_sizes(const fdnnuq_prior *prior, size_t *dim, size_t *n_model,
                                            size_t *n_variables);

/* Lends a label for each parameter, "k" or "c[3]", until the next addition to the prior. */
FDNNUQ_API fdnnuq_status fdnnuq_prior_labels(const fdnnuq_prior *prior, const char *const **labels);

/* Describes variable `index`: its name, which is lent, the place of its first parameter, their
 * number, and 1 or 0 for whether it is a vector and whether the solver sees it. Any pointer may be
 * NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_prior_variable(const fdnnuq_prior *prior, size_t index,
                                               const char **name, size_t *first, size_t *size,
                                               int32_t *is_vector, int32_t *to_model);

/* Writes the ends of each parameter's support, [dim] each; they may be infinite. */
FDNNUQ_API fdnnuq_status fdnnuq_prior_support(const fdnnuq_prior *prior, double *lower,
                                              double *upper);

/* Writes `count` independent draws, [count][dim]. A longer run starts with a shorter one's. */
FDNNUQ_API fdnnuq_status fdnnuq_prior_draw(const fdnnuq_prior *prior, uint64_t seed, size_t count,
                                           double *x);

/* Writes the normalised log density of each of `count` points, [count][dim]: -inf outside the
 * support and at its ends. A NaN in x is an error. */
FDNNUQ_API fdnnuq_status fdnnuq_prior_log_density(const fdnnuq_prior *prior, size_t count,
                                                  const double *x, double *log_density);

/* Maps `count` finite points, [count][dim], from the coordinates in which the prior is N(0, I) to
 * the user's units. The results are finite and strictly inside the support. x may be z. */
FDNNUQ_API fdnnuq_status fdnnuq_prior_from_normal(const fdnnuq_prior *prior, size_t count,
                                                  const double *z, double *x);

/* The inverse; z may be x. A point outside the support is an error that names the parameter. */
FDNNUQ_API fdnnuq_status fdnnuq_prior_to_normal(const fdnnuq_prior *prior, size_t count,
                                                const double *x, double *z);

#ifdef __cplusplus
}
#endif
#endif
