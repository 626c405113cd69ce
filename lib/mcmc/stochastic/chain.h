/* One chain: a ladder of replicas, of which the coldest gives the draws. */
#ifndef FQ_MCMC_STOCHASTIC_CHAIN_H
#define FQ_MCMC_STOCHASTIC_CHAIN_H

#include "base/random.h"
#include "mcmc/stochastic/stochastic.h"

enum { FQ_NOISE_LEVELS = 256, FQ_NOISE_PER_WORD = 8 };

/* A permutation of the rows, shuffled only as far as it is dealt. */
typedef struct fq_deck {
  size_t *order, dealt;
} fq_deck;

/* What a swap exchanges. */
typedef struct fq_position {
  double *x, *anchor;
  double anchor_sum; /* of all the terms */
} fq_position;

/* What warm-up learns of a rung. Arrays are [dim]. */
typedef struct fq_tuning {
  double *curvature;        /* d, where the rows of d^-1/2 H d^-1/2 have length 1 */
  double *stiffest;         /* that matrix's top eigenvector */
  double eigenvalue;        /* and its eigenvalue */
  double *gradient_squares; /* running means */
  double stiffest_square;   /* that of the gradient, over their roots, along `stiffest` */
  double first_heating;     /* what is allowed at the start */
} fq_tuning;

typedef struct fq_rung {
  fq_position at;
  double temperature;
  double *root_step;  /* [dim]: the root of each coordinate's step size */
  double *velocity;   /* [dim]: the last move, over root_step */
  double speed_limit; /* on each entry of that */
  fq_deck deck;
  fq_tuning tuning;
  double variance, coefficient; /* of the energy's estimate, and of its control variate */
} fq_rung;

typedef struct fq_stochastic_chain {
  const fq_minibatch_target *target;
  const fq_stochastic_settings *settings;
  void *work;
  fdnnuq_random random;
  double levels[FQ_NOISE_LEVELS];
  fq_rung *rungs;
  fq_deck fresh;
  double *gradient, *noise, *probe, *response; /* [dim]; `noise` has a word to spare */
  double *plain, *control;                     /* [variance_samples] */
  double *tried, *swapped;                     /* [replicas]: of each rung with the next */
  size_t step;                                 /* those done, counting warm-up */
  size_t estimates;                            /* of the variances */
  double rows_used;
  /* The cold rung's squared velocities [dim], and what each would be without bias, summed. */
  double *kinetic, thermal;
  size_t kept;
  double *draws; /* [settings->draws][dim] */
} fq_stochastic_chain;

/* What the schedules give for one step. */
typedef struct fq_phase {
  double step_factor;
  double heat; /* multiplies the temperatures */
  bool exploring, sampling;
} fq_phase;

/* batches.c */

fdnnuq_status fq_deck_create(fq_deck *deck, size_t rows, fq_arena *arena);

/* The next batch of an epoch, in which no row comes twice. */
const size_t *fq_deal(fq_stochastic_chain *chain, fq_deck *deck);

/* A batch that is independent of all others. */
const size_t *fq_deal_fresh(fq_stochastic_chain *chain);

/* rows / batch times the sum of a batch's terms, and the sum of all the terms. */
fdnnuq_status fq_batch_sum(fq_stochastic_chain *chain, const double *x, const size_t *batch,
                           double *sum);
fdnnuq_status fq_full_sum(fq_stochastic_chain *chain, const double *x, double *sum);

/* A batch's estimate of the gradient of U, with the prior's part. */
fdnnuq_status fq_batch_gradient(fq_stochastic_chain *chain, const double *x, const size_t *batch,
                                double *gradient);

/* Fails unless the values are finite. `what` reads like "the gradient". */
fdnnuq_status fq_check_divergence(const fq_stochastic_chain *chain, const char *what, size_t count,
                                  const double *values);

/* noise.c */

void fq_noise_levels(double levels[FQ_NOISE_LEVELS]);

/* Fills chain->noise with independent, symmetric, nearly normal values of variance 1. */
void fq_draw_noise(fq_stochastic_chain *chain);

/* tuning.c */

fdnnuq_status fq_tuning_create(fq_tuning *tuning, size_t dim, fq_arena *arena);

/* Adapts root_step during warm-up. chain->gradient is that of `batch` at the rung's position. */
fdnnuq_status fq_tune_steps(fq_stochastic_chain *chain, fq_rung *rung, const size_t *batch,
                            double temperature);

/* Calls the target's `learn`, if that is due at this step of warm-up. */
void fq_learn_hyperparameters(fq_stochastic_chain *chain);

/* exchange.c */

/* Moves every anchor to its position. Does nothing without variance reduction. */
fdnnuq_status fq_renew_anchors(fq_stochastic_chain *chain);

/* An unbiased estimate of U at the rung's position. */
fdnnuq_status fq_estimate_energy(fq_stochastic_chain *chain, const fq_rung *rung,
                                 const size_t *batch, double *energy);

/* Does what is due at the end of this step: swaps, new variances, new anchors. */
fdnnuq_status fq_exchange(fq_stochastic_chain *chain, double heat);

/* dynamics.c */

fq_phase fq_phase_at(const fq_stochastic_settings *settings, size_t step);

/* The steps, among the first `done`, whose phase is `sampling`. */
size_t fq_sampling_steps(const fq_stochastic_settings *settings, size_t done);

/* `index` picks the chain's random numbers. */
fdnnuq_status fq_stochastic_chain_create(fq_stochastic_chain *chain,
                                         const fq_minibatch_target *target,
                                         const fq_stochastic_settings *settings, size_t index,
                                         const double *start, double *draws, fq_arena *arena);

fdnnuq_status fq_stochastic_chain_step(fq_stochastic_chain *chain);

#endif
