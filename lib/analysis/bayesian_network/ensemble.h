/* What a Bayesian network holds. */
#ifndef FQ_ANALYSIS_BAYESIAN_NETWORK_ENSEMBLE_H
#define FQ_ANALYSIS_BAYESIAN_NETWORK_ENSEMBLE_H

#include "mcmc/stochastic/stochastic.h"
#include "surrogate/network_state.h"
#include <fdnnuq/bayesian_network.h>

struct fdnnuq_bayesian_network {
  fq_handle handle;
  size_t n_in, n_out, chains, n_draws;
  fdnnuq_network **draws; /* [n_draws], chain after chain, in the user's units */
  double *noise_sd;       /* [n_out]; NULL for classes */
  double stats[FQ_STOCHASTIC_STATS];
  const char *kernel, *options;
  uint64_t seed;
};

extern const fq_class fq_bayesian_network_class;

/* Fills the sizes and the draws of a new handle, from weights [chains length][stride]. The draws
 * take their shape and their centre from `like`. */
fdnnuq_status fq_ensemble_fill(fdnnuq_bayesian_network *ensemble, const fdnnuq_network *like,
                               size_t chains, size_t length, const double *weights, size_t stride);

/* Points that each draw takes at once. */
enum { FQ_ENSEMBLE_POINTS = 4 * FQ_BLOCK };

/* One thread's. The arrays of outputs are [FQ_ENSEMBLE_POINTS][n_out]. */
typedef struct fq_ensemble_work {
  double *network, *outputs, *mean, *variance;
} fq_ensemble_work;

fdnnuq_status fq_ensemble_work_create(fq_ensemble_work *work,
                                      const fdnnuq_bayesian_network *ensemble, fq_arena *arena);

/* One draw's outputs, which for classes are probabilities. */
void fq_ensemble_outputs(const fdnnuq_bayesian_network *ensemble, size_t draw, size_t count,
                         const double *x, double *outputs, const fq_ensemble_work *work);

/* Fills work->mean and work->variance, for no more than FQ_ENSEMBLE_POINTS points. */
void fq_ensemble_moments(const fdnnuq_bayesian_network *ensemble, size_t count, const double *x,
                         const fq_ensemble_work *work);

/* The variance of a new observation of an output that has this mean and variance. */
static inline double fq_observed_variance(const fdnnuq_bayesian_network *ensemble, size_t output,
                                          double mean, double variance) {
  const double *noise_sd = ensemble->noise_sd;
  return noise_sd ? variance + noise_sd[output] * noise_sd[output] : mean * (1 - mean);
}

#endif
