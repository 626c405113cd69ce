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

#ifdef __cplusplus
}
#endif
#endif
