/* A step size for each coordinate, learnt in warm-up and then fixed.
 *
 * Two things make a chain hotter than its temperature t. In a direction of curvature h, a step e
 * with momentum m raises the variance by the share e h / (2 (1 + m)). Noise of variance V in the
 * gradient raises it by e V / (2 t (1 - m)), and V is about 1 - batch / rows of the gradient's mean
 * square. Each step is the largest that keeps these shares under the option `heating`. Early in
 * warm-up far more is allowed, so that the chain falls quickly. */
#include "mcmc/stochastic/chain.h"

#include "numerics/linalg.h"
#include <math.h>

enum { INTERVAL = 10, FIRST_PROBES = 20, MEMORY = 50 };

/* The share of warm-up after which the allowance has fallen to `heating`. */
static const double settled = 0.7;

/* The speed limit, in sds of the velocity. A chain in equilibrium all but never meets it, and one
 * that strays where the tuned steps are unstable is not thrown far. */
static const double fastest = 7;

/* The variance of one row's curvature, over its squared mean, for which the steps are safe. */
static const double row_variation = 64;

fdnnuq_status fq_tuning_create(fq_tuning *tuning, size_t dim, fq_arena *arena) {
  *tuning = (fq_tuning){fq_vector(arena, dim), fq_vector(arena, dim), 1, fq_vector(arena, dim)};
  FQ_TRY(fq_arena_status(arena));
  fq_fill(dim, 1, tuning->curvature);
  return FDNNUQ_OK;
}

/* chain->response = d^-1/2 H d^-1/2 direction, by a difference over a tenth of an sd. */
static fdnnuq_status respond(fq_stochastic_chain *chain, const fq_rung *rung, const size_t *batch,
                             const double *direction) {
  const double *curvature = rung->tuning.curvature;
  size_t dim = chain->target->dim;
  double reach = 0.1 * sqrt(rung->temperature > 0 ? rung->temperature : 1);
  for (size_t j = 0; j < dim; j++)
    chain->probe[j] = rung->at.x[j] + reach * direction[j] / sqrt(curvature[j]);
  FQ_TRY(fq_batch_gradient(chain, chain->probe, batch, chain->response));
  for (size_t j = 0; j < dim; j++)
    chain->response[j] = (chain->response[j] - chain->gradient[j]) / (reach * sqrt(curvature[j]));
  return FDNNUQ_OK;
}

/* The response to random signs has the squared lengths of the rows as its mean squares. */
static fdnnuq_status equilibrate(fq_stochastic_chain *chain, fq_rung *rung, const size_t *batch,
                                 double rate) {
  size_t dim = chain->target->dim;
  fq_draw_noise(chain);
  for (size_t j = 0; j < dim; j++)
    chain->noise[j] = copysign(1, chain->noise[j]);
  FQ_TRY(respond(chain, rung, batch, chain->noise));
  for (size_t j = 0; j < dim; j++) {
    double square = fmin(chain->response[j] * chain->response[j], 1e8);
    double *curvature = rung->tuning.curvature + j;
    double least = fmax(chain->target->precision[j], 1e-100);
    *curvature = fmax(*curvature * sqrt(1 - rate + rate * square), least);
  }
  return FDNNUQ_OK;
}

/* A step of the power method. A little noise lets the vector find a direction that has newly become
 * the stiffest, and the eigenvalue rises faster than it falls. */
static fdnnuq_status find_stiffest(fq_stochastic_chain *chain, fq_rung *rung, const size_t *batch) {
  fq_tuning *tuning = &rung->tuning;
  size_t dim = chain->target->dim;
  fq_axpy(dim, 0.1 / sqrt((double)dim), chain->noise, tuning->stiffest);
  fq_scale(dim, 1 / sqrt(fq_dot(dim, tuning->stiffest, tuning->stiffest)), tuning->stiffest);
  FQ_TRY(respond(chain, rung, batch, tuning->stiffest));
  double length = sqrt(fq_dot(dim, chain->response, chain->response));
  for (size_t j = 0; length > 0 && j < dim; j++)
    tuning->stiffest[j] = chain->response[j] / length;
  double rate = length > tuning->eigenvalue ? 0.5 : 0.1;
  tuning->eigenvalue = fmax(1, tuning->eigenvalue + rate * (length - tuning->eigenvalue));
  return FDNNUQ_OK;
}

/* The first allowance suits the energy that there is to lose, which Newton's method estimates. */
static fdnnuq_status begin(fq_stochastic_chain *chain, fq_rung *rung, const size_t *batch) {
  for (size_t i = 0; i < FIRST_PROBES; i++)
    FQ_TRY(equilibrate(chain, rung, batch, 0.9));
  for (size_t i = 0; i < FIRST_PROBES / 2; i++) {
    FQ_TRY(equilibrate(chain, rung, batch, 0.2));
    FQ_TRY(find_stiffest(chain, rung, batch));
  }
  double excess = 0;
  for (size_t j = 0; j < chain->target->dim; j++)
    excess = fmax(excess, chain->gradient[j] * chain->gradient[j] / rung->tuning.curvature[j]);
  rung->tuning.first_heating = fmax(fmin(excess, 1e12) / 100, 10);
  return FDNNUQ_OK;
}

/* The largest step times curvature that is safe. Steps are stable below 2 (1 + m), but a curvature
 * that varies, from batch to batch or from place to place, pumps an oscillation that only the
 * friction 1 - m damps. */
static double stable_step(const fq_stochastic_chain *chain) {
  const fq_stochastic_settings *settings = chain->settings;
  double sampled = 1 / (double)settings->batch - 1 / (double)chain->target->rows;
  double variation = fmax(row_variation * sampled, 0.5);
  return fmin((1 + settings->momentum) / 2, 2 * (1 - settings->momentum) / variation);
}

static void choose_steps(const fq_stochastic_chain *chain, fq_rung *rung, double temperature) {
  const fq_stochastic_settings *settings = chain->settings;
  const fq_tuning *tuning = &rung->tuning;
  double m = settings->momentum;
  double left = fmax(1 - (double)chain->step / (settled * (double)settings->warmup), 0);
  double heating = settings->heating * pow(tuning->first_heating / settings->heating, left);
  double by_curvature = fmin(2 * (1 + m) * heating, stable_step(chain)) / tuning->eigenvalue;
  /* Counting the whole gradient as noise also keeps steps short of kinks and heavy tails. */
  double signal =
      chain->target->lenient ? (double)settings->batch / (double)chain->target->rows : 0;
  double by_gradient = 2 * heating * temperature / fmax(tuning->stiffest_square, 1) /
                       ((1 - signal) / (1 - m) + signal / (1 + m));
  rung->speed_limit = fastest * sqrt(2 * temperature * (1 + heating) / (1 + m));
  for (size_t j = 0; j < chain->target->dim; j++)
    rung->root_step[j] = 1 / sqrt(fmax(tuning->curvature[j] / by_curvature,
                                       tuning->gradient_squares[j] / by_gradient));
}

/* The weight of one step in a running mean. Memories lengthen towards the end of warm-up, so that
 * the final values are averages. */
static double forgetting(const fq_stochastic_chain *chain) {
  double late = fmax((double)chain->step - settled * (double)chain->settings->warmup, 0);
  return 1 / (fmin((double)chain->step + 1, MEMORY) + late / 2);
}

/* Slower than the steps adapt, so that they keep up with the curvature. */
void fq_learn_hyperparameters(fq_stochastic_chain *chain) {
  if (chain->step % INTERVAL == 0)
    chain->target->learn(chain->work, chain->rungs->at.x, chain->settings->batch,
                         fq_deal_fresh(chain), fmin(INTERVAL * forgetting(chain), 0.1));
}

fdnnuq_status fq_tune_steps(fq_stochastic_chain *chain, fq_rung *rung, const size_t *batch,
                            double temperature) {
  double rate = forgetting(chain);
  double *squares = rung->tuning.gradient_squares;
  for (size_t j = 0; j < chain->target->dim; j++)
    squares[j] += rate * (chain->gradient[j] * chain->gradient[j] - squares[j]);
  if (!chain->target->lenient) {
    double along = 0;
    for (size_t j = 0; j < chain->target->dim; j++)
      along +=
          squares[j] > 0 ? rung->tuning.stiffest[j] * chain->gradient[j] / sqrt(squares[j]) : 0;
    rung->tuning.stiffest_square += rate * (along * along - rung->tuning.stiffest_square);
  }
  /* The start may be unlike anywhere else, so the first steps are each tuned afresh. */
  if (chain->step >= MEMORY && chain->step % INTERVAL != 0)
    return FDNNUQ_OK;
  if (chain->step == 0) {
    FQ_TRY(begin(chain, rung, batch));
  } else {
    FQ_TRY(equilibrate(chain, rung, batch, fmin(INTERVAL * rate, 0.2)));
    FQ_TRY(find_stiffest(chain, rung, batch));
  }
  /* An optimiser takes the steps of a sampler at temperature 1. */
  choose_steps(chain, rung, temperature > 0 ? temperature : 1);
  return FDNNUQ_OK;
}
