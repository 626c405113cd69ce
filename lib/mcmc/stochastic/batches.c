/* Batches of rows, and what they say of the energy. */
#include "mcmc/stochastic/chain.h"

#include <math.h>

fdnnuq_status fq_deck_create(fq_deck *deck, size_t rows, fq_arena *arena) {
  *deck = (fq_deck){FQ_NEW(arena, size_t, rows)};
  FQ_TRY(fq_arena_status(arena));
  for (size_t i = 0; i < rows; i++)
    deck->order[i] = i;
  return FDNNUQ_OK;
}

/* Within an epoch the batches' errors cancel, so they heat the chain less than independent ones. */
const size_t *fq_deal(fq_stochastic_chain *chain, fq_deck *deck) {
  size_t rows = chain->target->rows;
  size_t batch = chain->settings->batch;
  size_t first = deck->dealt + batch <= rows ? deck->dealt : 0;
  deck->dealt = first + batch;
  for (size_t i = first; batch < rows && i < deck->dealt; i++) {
    size_t *other = deck->order + i + fq_random_below(&chain->random, rows - i);
    size_t row = *other;
    *other = deck->order[i];
    deck->order[i] = row;
  }
  return deck->order + first;
}

const size_t *fq_deal_fresh(fq_stochastic_chain *chain) {
  chain->fresh.dealt = 0;
  return fq_deal(chain, &chain->fresh);
}

fdnnuq_status fq_check_divergence(const fq_stochastic_chain *chain, const char *what, size_t count,
                                  const double *values) {
  if (fq_all_finite(count, values))
    return FDNNUQ_OK;
  if (chain->step == 0)
    return FQ_FAIL(FDNNUQ_ERROR_NUMERICAL, "%s is not finite at or near the start", what);
  return FQ_FAIL(FDNNUQ_ERROR_NUMERICAL,
                 "%s is not finite at step %zu: either the chain diverged, and needs a smaller %s, "
                 "or the energy is not defined everywhere, and needs a prior that bounds it",
                 what, chain->step + 1,
                 isnan(chain->settings->step_size) ? "heating" : "step_size");
}

static double scale_up(const fq_stochastic_chain *chain) {
  return (double)chain->target->rows / (double)chain->settings->batch;
}

static fdnnuq_status sum_terms(fq_stochastic_chain *chain, const double *x, size_t count,
                               const size_t *rows, double *sum) {
  chain->rows_used += (double)count;
  FQ_TRY(chain->target->terms(chain->work, x, count, rows, sum, NULL));
  return fq_check_divergence(chain, "the energy", 1, sum);
}

fdnnuq_status fq_batch_sum(fq_stochastic_chain *chain, const double *x, const size_t *batch,
                           double *sum) {
  FQ_TRY(sum_terms(chain, x, chain->settings->batch, batch, sum));
  *sum *= scale_up(chain);
  return FDNNUQ_OK;
}

fdnnuq_status fq_full_sum(fq_stochastic_chain *chain, const double *x, double *sum) {
  size_t rows = chain->target->rows;
  size_t batch = chain->settings->batch;
  *sum = 0;
  for (size_t first = 0; first < rows; first += batch) {
    double part;
    FQ_TRY(sum_terms(chain, x, fq_min(batch, rows - first), chain->fresh.order + first, &part));
    *sum += part;
  }
  return FDNNUQ_OK;
}

fdnnuq_status fq_batch_gradient(fq_stochastic_chain *chain, const double *x, const size_t *batch,
                                double *gradient) {
  const fq_minibatch_target *target = chain->target;
  chain->rows_used += (double)chain->settings->batch;
  FQ_TRY(target->terms(chain->work, x, chain->settings->batch, batch, NULL, gradient));
  double scale = scale_up(chain);
  for (size_t j = 0; j < target->dim; j++)
    gradient[j] = scale * gradient[j] + target->precision[j] * x[j];
  return fq_check_divergence(chain, "the gradient", target->dim, gradient);
}
