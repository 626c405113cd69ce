/* Replica exchange on noisy energies.
 *
 * With L_B a batch's estimate of the sum L of the terms, and a the anchor, the estimate of L(x) is
 * L_B(x) + c (L_B(a) - L(a)). Its variance is least at c = -Cov(L_B(x), L_B(a)) / Var(L_B(a)). */
#include "mcmc/stochastic/chain.h"

#include "mcmc/replicas.h"
#include "numerics/linalg.h"
#include <math.h>

static const double coefficient_rate = 0.3;

static bool is_reduced(const fq_stochastic_chain *chain) {
  return chain->settings->variance_reduction != FQ_UNREDUCED;
}

fdnnuq_status fq_renew_anchors(fq_stochastic_chain *chain) {
  for (size_t r = 0; is_reduced(chain) && r < chain->settings->replicas; r++) {
    fq_position *at = &chain->rungs[r].at;
    fq_copy(chain->target->dim, at->x, at->anchor);
    FQ_TRY(fq_full_sum(chain, at->anchor, &at->anchor_sum));
  }
  return FDNNUQ_OK;
}

/* L_B(x) and L_B(a) - L(a), on one batch. */
static fdnnuq_status draw_parts(fq_stochastic_chain *chain, const fq_position *at,
                                const size_t *batch, double *plain, double *control) {
  double at_anchor = at->anchor_sum;
  FQ_TRY(fq_batch_sum(chain, at->x, batch, plain));
  if (is_reduced(chain))
    FQ_TRY(fq_batch_sum(chain, at->anchor, batch, &at_anchor));
  *control = at_anchor - at->anchor_sum;
  return FDNNUQ_OK;
}

fdnnuq_status fq_estimate_energy(fq_stochastic_chain *chain, const fq_rung *rung,
                                 const size_t *batch, double *energy) {
  double control;
  FQ_TRY(draw_parts(chain, &rung->at, batch, energy, &control));
  double prior = 0;
  for (size_t j = 0; j < chain->target->dim; j++)
    prior += chain->target->precision[j] * rung->at.x[j] * rung->at.x[j];
  *energy += rung->coefficient * control + prior / 2;
  return FDNNUQ_OK;
}

static void remove_mean(size_t count, double *values) {
  double mean = 0;
  for (size_t i = 0; i < count; i++)
    mean += values[i] / (double)count;
  for (size_t i = 0; i < count; i++)
    values[i] -= mean;
}

/* The variance is that under the old coefficient, which these batches had no part in choosing. */
static fdnnuq_status measure_variance(fq_stochastic_chain *chain, fq_rung *rung) {
  const fq_stochastic_settings *settings = chain->settings;
  size_t count = settings->variance_samples;
  double *plain = chain->plain;
  double *control = chain->control;
  for (size_t i = 0; i < count; i++)
    FQ_TRY(draw_parts(chain, &rung->at, fq_deal_fresh(chain), plain + i, control + i));
  remove_mean(count, plain);
  remove_mean(count, control);
  double best = -fq_dot(count, plain, control) / fq_dot(count, control, control);
  fq_axpy(count, rung->coefficient, control, plain);
  double rate = fmax(settings->variance_smoothing, 1 / (double)chain->estimates);
  rung->variance += rate * (fq_dot(count, plain, plain) / (double)(count - 1) - rung->variance);
  if (settings->variance_reduction == FQ_ADAPTIVE_CONTROL && isfinite(best))
    rung->coefficient += coefficient_rate * (best - rung->coefficient);
  return FDNNUQ_OK;
}

/* Velocities stay, since each belongs to its temperature. */
static fdnnuq_status try_swap(fq_stochastic_chain *chain, size_t r, double heat) {
  fq_rung *cold = chain->rungs + r;
  fq_rung *hot = cold + 1;
  double cold_energy;
  double hot_energy;
  const size_t *batch = fq_deal_fresh(chain);
  FQ_TRY(fq_estimate_energy(chain, cold, batch, &cold_energy));
  if (!chain->settings->share_batch)
    batch = fq_deal_fresh(chain);
  FQ_TRY(fq_estimate_energy(chain, hot, batch, &hot_energy));
  double gap = (1 / cold->temperature - 1 / hot->temperature) / heat;
  double correction = fmin(chain->settings->swap_correction * heat, 1);
  double variance = correction * (cold->variance + hot->variance) / 2;
  chain->tried[r]++;
  if (fq_random_uniform(&chain->random) <
      fq_swap_probability(gap, cold_energy - hot_energy, variance)) {
    fq_position held = cold->at;
    cold->at = hot->at;
    hot->at = held;
    chain->swapped[r]++;
  }
  return FDNNUQ_OK;
}

static fdnnuq_status respace(fq_stochastic_chain *chain) {
  size_t replicas = chain->settings->replicas;
  FQ_SCRATCH(scratch);
  double *powers = fq_vector(&scratch, replicas);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t r = 0; r < replicas; r++)
    powers[r] = 1 / chain->rungs[r].temperature;
  FQ_TRY(fq_tune_ladder(replicas, chain->tried, chain->swapped, powers));
  for (size_t r = 1; r + 1 < replicas; r++)
    chain->rungs[r].temperature = 1 / powers[r];
  return FDNNUQ_OK;
}

/* Variances are measured just before the anchors move, when they are largest. */
fdnnuq_status fq_exchange(fq_stochastic_chain *chain, double heat) {
  const fq_stochastic_settings *settings = chain->settings;
  size_t done = chain->step + 1;
  if (chain->estimates > 0 && done % settings->swap_interval == 0) {
    size_t first = settings->replicas > 2 ? fq_first_swap(done / settings->swap_interval) : 0;
    for (size_t r = first; r + 1 < settings->replicas; r += 2)
      FQ_TRY(try_swap(chain, r, heat));
  }
  if (done % settings->variance_interval == 0) {
    chain->estimates++;
    for (size_t r = 0; r < settings->replicas; r++)
      FQ_TRY(measure_variance(chain, chain->rungs + r));
    FQ_TRY(fq_renew_anchors(chain));
  }
  if (done == settings->warmup / 2)
    FQ_TRY(respace(chain));
  if (done == settings->warmup) {
    fq_fill(settings->replicas, 0, chain->tried);
    fq_fill(settings->replicas, 0, chain->swapped);
  }
  return FDNNUQ_OK;
}
