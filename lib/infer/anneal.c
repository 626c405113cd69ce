/* Tempering from the prior, for landscapes on which descents end in too many places. */
#include "infer/search.h"

#include "numerics/linalg.h"
#include <math.h>

enum { POPULATION = 48, MOVES = 3 };

/* The weights for raising the power by `rise`, and their effective number. */
static double reweigh(const fq_chains *chains, double rise, double *weights) {
  double least = INFINITY;
  for (size_t i = 0; i < POPULATION; i++)
    least = fmin(least, chains->misfit[i]);
  double sum = 0;
  for (size_t i = 0; i < POPULATION; i++)
    sum += weights[i] = exp(rise * (least - chains->misfit[i]));
  return sum * sum / fq_dot(POPULATION, weights, weights);
}

/* Raises the power as far as leaves half the population effective, and resamples. */
static fdnnuq_status cool(fq_chains *chains, fdnnuq_random *random) {
  size_t dim = chains->dim;
  size_t n_out = chains->plan.target.payload;
  double weights[POPULATION];
  double rise = 1 - chains->powers[0];
  while (reweigh(chains, rise, weights) < POPULATION / 2.0 && rise > 1e-300)
    rise *= 0.8;
  chains->powers[0] = fmin(chains->powers[0] + rise, 1);
  fq_copy(POPULATION * dim, chains->z, chains->trial);
  fq_copy(POPULATION * n_out, chains->payload, chains->trial_payload);
  fq_copy(POPULATION, chains->misfit, chains->trial_misfit);
  double offset = fq_random_uniform(random);
  for (size_t i = 0; i < POPULATION; i++) {
    size_t parent = fq_pick(POPULATION, weights, ((double)i + offset) / POPULATION);
    fq_copy(dim, chains->trial + parent * dim, chains->z + i * dim);
    fq_copy(n_out, chains->trial_payload + parent * n_out, chains->payload + i * n_out);
    chains->misfit[i] = chains->trial_misfit[parent];
  }
  return fq_chains_place(chains, false);
}

fdnnuq_status fq_anneal(fq_truth *truth, uint64_t seed, size_t limit, size_t count,
                        size_t *members) {
  FQ_SCRATCH(scratch);
  fq_chain_plan plan = {fq_truth_target(truth), POPULATION, 1, .seed = seed,
                        .purpose = "annealing"};
  fq_chains *chains;
  FQ_TRY(fq_chains_create(&scratch, &plan, &chains));
  size_t dim = chains->dim;
  size_t n_out = plan.target.payload;
  for (size_t i = 0; i < POPULATION; i++) {
    const fq_solve *solve = &truth->archive[members[i % count]];
    fq_copy(dim, solve->z, chains->z + i * dim);
    fq_copy(n_out, solve->y, chains->payload + i * n_out);
    chains->misfit[i] = solve->misfit;
  }
  chains->powers[0] = 0;
  chains->weights[FQ_MOVE_KERNEL] = 0;
  chains->weights[FQ_MOVE_WALK] = 1;
  fdnnuq_random random = fq_random_stream(seed, "resampling", 0);
  while (chains->powers[0] < 1 && fq_truth_spent(truth) + (size_t)MOVES * POPULATION <= limit) {
    FQ_TRY(cool(chains, &random));
    FQ_TRY(fq_mixture_refit(&scratch, chains->references, POPULATION, chains->z, 4.0 * POPULATION));
    for (int move = 0; move < MOVES; move++)
      FQ_TRY(fq_chains_step(chains));
  }
  size_t order[POPULATION];
  fq_order_by(POPULATION, chains->misfit, order);
  for (size_t k = 0; k < count; k++) {
    size_t i = order[k * POPULATION / count];
    members[k] = truth->count;
    FQ_TRY(fq_truth_keep(truth, chains->z + i * dim, chains->payload + i * n_out, chains->misfit[i],
                         false));
  }
  return FDNNUQ_OK;
}
