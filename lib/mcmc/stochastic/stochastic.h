/* Stochastic-gradient MCMC, on a target that is given as a table. */
#ifndef FQ_MCMC_STOCHASTIC_STOCHASTIC_H
#define FQ_MCMC_STOCHASTIC_STOCHASTIC_H

#include "base/options.h"
#include "base/progress.h"

/* The energy is U(x) = sum_j precision[j] x[j]^2 / 2 + the sum of `rows` terms. */
typedef struct fq_minibatch_target {
  size_t dim, rows;
  const double *precision; /* [dim] */
  const void *context;
  /* Makes the workspace of one chain. */
  fdnnuq_status (*work_create)(const void *context, size_t chain, fq_arena *arena, void **work);
  /* Writes either the sum of the listed terms or its gradient. The other pointer is NULL. */
  fdnnuq_status (*terms)(void *work, const double *x, size_t count, const size_t *rows, double *sum,
                         double *gradient);
  /* May be NULL. In warm-up, moves the chain's hyperparameters the share `rate` of the way to those
   * that suit these rows at x, which is stochastic EM. They are fixed from then on. */
  void (*learn)(void *work, const double *x, size_t count, const size_t *rows, double rate);
  /* Whether tuned steps limit only the heating of each parameter alone, with no margin for their
   * stiffest combination or for rough energies. Among many weights that would leave most unmoved.
   */
  bool lenient;
} fq_minibatch_target;

/* The fewest steps of warm-up in which anything can be learnt. */
enum { FQ_SHORTEST_TUNING = 200 };

enum { FQ_SGHMC, FQ_SGLD };
enum { FQ_UNREDUCED, FQ_FIXED_CONTROL, FQ_ADAPTIVE_CONTROL };

typedef struct fq_stochastic_settings {
  int kernel, variance_reduction;
  size_t chains, warmup, steps, draws, batch, workers;
  double step_size, heating, momentum, gradient_variance, step_decay, temperature, cooling;
  size_t cycles;
  double exploration;
  size_t replicas, swap_interval, variance_interval, variance_samples;
  double hot_temperature, hot_step_ratio, swap_correction, variance_smoothing;
  bool share_batch;
  uint64_t seed; /* not in the table */
} fq_stochastic_settings;

extern const fq_option_table fq_stochastic_options;

/* What a call takes for the lengths that are "auto". */
typedef struct fq_stochastic_lengths {
  size_t steps, draws, largest_batch;
  double warmup_per_step;
} fq_stochastic_lengths;

/* Replaces every "auto", and refuses options that contradict each other. step_size stays NaN if it
 * is to be tuned. */
fdnnuq_status fq_stochastic_settle(fq_stochastic_settings *settings, size_t dim, size_t n_rows,
                                   fq_stochastic_lengths usual);

const char *fq_stochastic_kernel_name(const fq_stochastic_settings *settings);

typedef enum {
  FQ_STOCHASTIC_STEPS,
  FQ_STOCHASTIC_STEP_SIZE,
  FQ_STOCHASTIC_HEATING,
  FQ_STOCHASTIC_MAX_HEATING,
  FQ_STOCHASTIC_SWAPS,
  FQ_STOCHASTIC_SWAP_RATE,
  FQ_STOCHASTIC_ENERGY_VARIANCE,
  FQ_STOCHASTIC_COEFFICIENT,
  FQ_STOCHASTIC_EPOCHS,
  FQ_STOCHASTIC_STATS
} fq_stochastic_stat;

extern const char *const fq_stochastic_stat_names[FQ_STOCHASTIC_STATS];

typedef struct fq_stochastic_result {
  size_t length;
  double *draws; /* [chains][length][dim] */
  double stats[FQ_STOCHASTIC_STATS];
} fq_stochastic_result;

/* Runs the chains from starts [chains][dim]. The draws live in `arena`. FDNNUQ_ERROR_STOPPED leaves
 * in `result` the draws that every chain had made; after any other failure its length is 0. */
fdnnuq_status fq_stochastic_run(const fq_minibatch_target *target,
                                const fq_stochastic_settings *settings, const double *starts,
                                fq_progress *progress, fq_arena *arena,
                                fq_stochastic_result *result);

#endif
