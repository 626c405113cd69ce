/* Convergence diagnostics, as inference needs them. */
#ifndef FQ_MCMC_DIAGNOSTICS_H
#define FQ_MCMC_DIAGNOSTICS_H

#include "base/pool.h"

typedef struct fq_convergence {
  double rhat; /* rank-normalised split R-hat, or nested R-hat; +inf if stuck, never NaN */
  double ess_bulk, ess_tail; /* 0 if stuck */
  bool stuck;
} fq_convergence;

/* Chains in this number or more are many and short. They form FQ_SUPERCHAINS groups, chain c in
 * group c % FQ_SUPERCHAINS, that each share a start, and are judged by nested R-hat. */
enum { FQ_MANY_CHAINS = 32, FQ_SUPERCHAINS = 8 };

/* Draw t of parameter j in chain c is values[c * chain_stride + t * draw_stride + j]. */
typedef struct fq_draws {
  const double *values;
  size_t chains, length, dim, chain_stride, draw_stride;
} fq_draws;

/* Fills each [dim]. Needs a length of at least 4. `pool` may be NULL. */
fdnnuq_status fq_diagnose(const fq_draws *draws, fq_pool *pool, fq_convergence *each);

/* The ESS of each parameter's mean, from split chains without ranks: the cheap one, for tuning. */
fdnnuq_status fq_mean_ess(const fq_draws *draws, double *ess);

/* The shape k of a generalised Pareto fit to the largest of these weights, as in PSIS. */
fdnnuq_status fq_pareto_shape(size_t count, const double *log_weights, double *shape);

#endif
