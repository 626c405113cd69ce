/* Convergence diagnostics, as inference needs them. */
#ifndef FQ_MCMC_DIAGNOSTICS_H
#define FQ_MCMC_DIAGNOSTICS_H

#include "base/options.h"
#include "base/pool.h"

typedef struct fq_convergence {
  double rhat; /* rank-normalised split R-hat, or nested R-hat; +inf if stuck, never NaN */
  double ess_bulk, ess_tail; /* 0 if stuck */
  bool stuck;
} fq_convergence;

/* Chains have mixed if R-hat is under this. */
#define FQ_RHAT_LIMIT 1.01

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

/* The shape k of a generalised Pareto fit to the largest of these weights, as in PSIS. It is 0
 * if those are all equal, and +inf if under five stand out, so it needs some 25 weights. */
fdnnuq_status fq_pareto_shape(size_t count, const double *log_weights, double *shape);

/* The public names of these are in fdnnuq/diagnostics.h. */
typedef enum {
  FQ_MEAN,
  FQ_SD,
  FQ_QUANTILE,
  FQ_MCSE_MEAN,
  FQ_MCSE_SD,
  FQ_MCSE_QUANTILE,
  FQ_ESS_BULK,
  FQ_ESS_TAIL,
  FQ_ESS_MEAN,
  FQ_ESS_SD,
  FQ_ESS_QUANTILE,
  FQ_ESS_RAW,
  FQ_RHAT,
  FQ_RHAT_RAW,
  FQ_AUTOCORRELATION_TIME,
  FQ_STUCK_CHAIN,
  FQ_AUTOCORRELATION,
  FQ_MCSE_DERIVED /* of the mean of a function, which may be constant in a chain that moves */
} fq_measure;

typedef struct fq_request {
  fq_measure measure;
  double *values;     /* [dim]; for FQ_AUTOCORRELATION, [dim][lags]; NULL skips the request */
  double probability; /* of a quantile */
  size_t lags;        /* at most the length */
} fq_request;

/* Looks up a measure by its public name, and checks the probability if the measure has one. */
fdnnuq_status fq_request_named(const char *name, double probability, double *values,
                               fq_request *request);

/* Answers several requests in one pass, sorting each parameter at most once. With superchains
 * other than 0, R-hat is nested and the ESS is that for many short chains. Chains of under 4 draws
 * count as stuck in all but FQ_STUCK_CHAIN. Fails on a draw that is not finite. */
fdnnuq_status fq_measure_draws(const fq_draws *draws, size_t superchains, fq_pool *pool,
                               size_t count, const fq_request *requests);

/* The superchains that inference forms from this many chains. */
static inline size_t fq_superchains(size_t chains) {
  return chains >= FQ_MANY_CHAINS ? FQ_SUPERCHAINS : 0;
}

/* The option by which a user chooses them, and its check. */
#define FQ_SUPERCHAINS_OPTION(settings)                                                            \
  FQ_OPTION(settings, superchains, FQ_INTEGER, "0", "[0, inf)",                                    \
            "For many short chains: the number of groups that each share a start, chain c being "  \
            "in group c mod this. R-hat is then nested. 0 gives the split R-hat.")
fdnnuq_status fq_check_superchains(size_t superchains, size_t chains);

/* Describes packed [chain][draw][parameter] values. */
static inline fq_draws fq_packed_draws(const double *values, size_t chains, size_t length,
                                       size_t dim) {
  return (fq_draws){values, chains, length, dim, length * dim, dim};
}

/* Checks a user's array: not NULL, no size zero or absurd, and at least `shortest` draws long. */
fdnnuq_status fq_require_draws(const double *draws, size_t chains, size_t length, size_t dim,
                               size_t shortest);

#endif
