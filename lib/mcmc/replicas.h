/* Replica exchange: which rungs swap, how likely they are to, and how they are spaced. */
#ifndef FQ_MCMC_REPLICAS_H
#define FQ_MCMC_REPLICAS_H

#include "base/arena.h"

/* Rungs r and r + 1 are paired for r = first, first + 2 and so on. Even and odd pairs take turns,
 * which carries a state along the ladder instead of letting it diffuse. */
static inline size_t fq_first_swap(uint64_t step) {
  return step % 2;
}

/* For a colder and a hotter rung, the differences (cold - hot) of their inverse temperatures and of
 * their energies. If each energy has Gaussian noise, `variance` is that of one of them. */
double fq_swap_probability(double coldness_gap, double energy_gap, double variance);

/* Respaces falling `powers`, keeping both ends, so that all pairs will swap equally often. `tried`
 * and `accepted` are each pair's counts so far. */
fdnnuq_status fq_tune_ladder(size_t rungs, const double *tried, const double *accepted,
                             double *powers);

#endif
