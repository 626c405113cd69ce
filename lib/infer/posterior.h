/* Building a posterior. */
#ifndef FQ_INFER_POSTERIOR_H
#define FQ_INFER_POSTERIOR_H

#include "bayes/problem.h"
#include "mcmc/diagnostics.h"
#include <fdnnuq/posterior.h>

/* What a sampler hands over. Everything is copied. Arrays are [draw][chain][...], as they grow. */
typedef struct fq_sample {
  const fdnnuq_problem *problem;
  size_t chains, length; /* length is at least 1 */
  size_t warmup, thin;   /* steps discarded, and steps for each draw */
  uint64_t seed;
  const char *method, *kernel, *options; /* options may be NULL */
  const double *x;                       /* [length][chains][dim] */
  const double *misfit;                  /* [length][chains] */
  const double *acceptance;              /* [length][chains] */
  const double *predicted;               /* [length][chains][outputs that are not fitted] */
  /* Every output, at draws 0, output_stride, 2 output_stride and so on of each chain. */
  const double *outputs; /* [ceil(length / output_stride)][chains][n_out], or NULL */
  size_t output_stride;
  const bool *no_effect; /* [dim], or NULL: the parameter moved neither outputs nor likelihood */
  /* From the audit of an uncorrected sample, for corrected expectations. At each of n_audit points,
   * (true density - surrogate density) / the density that it was drawn from, all normalised. */
  size_t n_audit;
  const double *audit_x, *audit_excess; /* [n_audit][dim], [n_audit] */
} fq_sample;

/* Runs the diagnostics, and sets the stats min_ess, min_tail_ess, max_rhat and acceptance. It sets
 * the flags for R-hat >= 1.01, a stuck chain, and a bulk or tail ESS under those given. */
fdnnuq_status fq_posterior_create(fdnnuq_posterior **out, const fq_sample *sample, double bulk_ess,
                                  double tail_ess, fq_pool *pool);

/* Draws that have no problem behind them. Everything is copied. */
typedef struct fq_bare_sample {
  size_t chains, length, dim;
  const double *draws;       /* [chains][length][dim] */
  const fdnnuq_prior *prior; /* names the parameters; with NULL they are the vector `name` */
  const char *name, *method, *kernel, *options; /* `name` is in static storage */
  uint64_t seed;
} fq_bare_sample;

/* Judges them as fq_posterior_create does, with `ess` for both the bulk and the tails. */
fdnnuq_status fq_posterior_create_bare(fdnnuq_posterior **out, const fq_bare_sample *sample,
                                       double ess);

/* Before the posterior is handed out. A failure is kept for fq_posterior_status. Stats named
 * solves_<stage> tell where the solves went. */
void fq_posterior_set_stat(fdnnuq_posterior *posterior, const char *key, double value);

/* Sets a verdict flag, or none if 0, and adds a sentence to the verdict's text. */
void fq_posterior_flag(fdnnuq_posterior *posterior, uint32_t flag, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* FDNNUQ_OK; FDNNUQ_UNRELIABLE with the verdict as the last error; or an error. */
fdnnuq_status fq_posterior_status(const fdnnuq_posterior *posterior);

#endif
