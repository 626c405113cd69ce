/* Convergence diagnostics and Monte Carlo errors for draws from any sampler.
 *
 * Draws are [chain][draw][parameter], finite, and at least 4 to a chain. Nothing is kept, and any
 * thread may call. After an error the results are undefined. If a parameter never moves in some
 * chain, a call fills in its results and returns FDNNUQ_UNRELIABLE, naming both: that parameter
 * has an ESS of 0, autocorrelations of 1, and an infinite R-hat and errors. No result is NaN. */
#ifndef FDNNUQ_DIAGNOSTICS_H
#define FDNNUQ_DIAGNOSTICS_H

#include <fdnnuq/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Writes each parameter's rank-normalised split R-hat, bulk ESS and tail ESS. Each result is [dim],
 * or NULL. The option superchains= gives the nested R-hat, for many short chains. */
FDNNUQ_API fdnnuq_status fdnnuq_diagnose(size_t chains, size_t length, size_t dim,
                                         const double *draws, double *rhat, double *ess_bulk,
                                         double *ess_tail, const char *options);

/* The same for chains that are held apart: draws[c] is [lengths[c]][dim]. Chains of unequal length
 * are refused, never padded or cut. */
FDNNUQ_API fdnnuq_status fdnnuq_diagnose_chains(size_t chains, const size_t *lengths, size_t dim,
                                                const double *const *draws, double *rhat,
                                                double *ess_bulk, double *ess_tail,
                                                const char *options);

/* Writes one measure of each parameter to values [dim]. Only the three measures of a quantile read
 * `probability`. The names are
 *   mean, sd, quantile                 over all chains;
 *   mcse_mean, mcse_sd, mcse_quantile  their Monte Carlo standard errors;
 *   ess_mean, ess_sd, ess_quantile     their effective sample sizes;
 *   rhat, ess_bulk, ess_tail           as from fdnnuq_diagnose;
 *   rhat_raw, ess_raw                  without splitting or ranks;
 *   autocorrelation_time               the sum of autocorrelations over |lag| <= J, for the
 *                                      smallest J of at least three times that sum;
 *   stuck_chain                        the first chain in which it never moves, or -1. */
FDNNUQ_API fdnnuq_status fdnnuq_measure(size_t chains, size_t length, size_t dim,
                                        const double *draws, const char *name, double probability,
                                        double *values, const char *options);

/* Writes correlation [dim][lags], for lags 0 to lags - 1: the chains' mean autocovariance over
 * their mean variance. `lags` is at most the length. */
FDNNUQ_API fdnnuq_status fdnnuq_autocorrelation(size_t chains, size_t length, size_t dim,
                                                const double *draws, size_t lags,
                                                double *correlation, const char *options);

#ifdef __cplusplus
}
#endif
#endif
