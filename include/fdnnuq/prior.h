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
 * the parameter but the solver does not. */
FDNNUQ_API fdnnuq_status fdnnuq_prior_add(fdnnuq_prior *prior, const char *name, const char *family,
                                          double a, double b, const char *options);

#ifdef __cplusplus
}
#endif
#endif
