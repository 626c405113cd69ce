/* Stochastic-gradient MCMC: sampling an energy that is a sum over many rows of data, from a
 * minibatch at each step. */
#ifndef FDNNUQ_SGMCMC_H
#define FDNNUQ_SGMCMC_H

#include <fdnnuq/posterior.h>
#include <fdnnuq/prior.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each row of the data has a term, which is minus its log likelihood at x. Writes the sum of the
 * terms of the `count` listed rows, or else that sum's gradient [dim]: the other pointer is NULL.
 * The library does the scaling up. count is never above the option `batch`. Return 0 when done, or
 * < 0 to stop the run. There is no step that rejects, so a code > 0 fails the run too. */
typedef int32_t (*fdnnuq_minibatch_fn)(void *user, const double *x, size_t count,
                                       const size_t *rows, double *sum, double *gradient);

/* Samples prior(x) exp(-the sum of n_rows terms), by SGLD or SGHMC, with replica exchange and
 * cyclical steps as the options say. `prior` has dim parameters, or is NULL for a flat one. Chains
 * take their first points in turn from starts [n_starts][dim]; with n_starts = 0 they start near
 * the middle of the prior, or at 0. `progress` may be NULL. Both callbacks get `user`, and run on
 * this thread, except that with workers=N up to N threads call `terms` at once.
 *
 * The posterior is marked FDNNUQ_VERDICT_APPROXIMATE. It comes with FDNNUQ_UNRELIABLE if it fails
 * the checks on R-hat, ESS or the steps' bias, or if a callback stopped a run that had draws. A
 * value that is not finite gives FDNNUQ_ERROR_NUMERICAL. */
FDNNUQ_API fdnnuq_status fdnnuq_sgmcmc(fdnnuq_posterior **out, size_t dim, size_t n_rows,
                                       fdnnuq_minibatch_fn terms, const fdnnuq_prior *prior,
                                       size_t n_starts, const double *starts, const char *options,
                                       fdnnuq_progress_fn progress, void *user);

#ifdef __cplusplus
}
#endif
#endif
