#include "mcmc/replicas.h"

#include <math.h>

double fq_swap_probability(double coldness_gap, double energy_gap, double variance) {
  double log_ratio = coldness_gap * (energy_gap - coldness_gap * variance);
  return isnan(log_ratio) ? 0 : exp(fmin(log_ratio, 0));
}

/* Rejection rates add up to a barrier between the ends, which is then cut into equal pieces. */
fdnnuq_status fq_tune_ladder(size_t rungs, const double *tried, const double *accepted,
                             double *powers) {
  FQ_SCRATCH(scratch);
  double *old = fq_clone(&scratch, rungs, powers);
  double *barrier = fq_vector(&scratch, rungs);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t r = 0; r + 1 < rungs; r++) {
    /* Rejection saturates at 1 where rungs are far apart; the root of -log acceptance does not. */
    double rate = (accepted[r] + 0.5) / (tried[r] + 1);
    barrier[r + 1] = barrier[r] + fmax(1 - rate, sqrt(-log(rate)) - 0.5) + 0.01;
  }
  for (size_t r = 1, below = 0; r + 1 < rungs; r++) {
    double height = barrier[rungs - 1] * (double)r / (double)(rungs - 1);
    while (barrier[below + 1] < height)
      below++;
    double share = (height - barrier[below]) / (barrier[below + 1] - barrier[below]);
    powers[r] = old[below + 1] > 0 ? old[below] * pow(old[below + 1] / old[below], share)
                                   : old[below] * pow(1 - 0.999 * share, 3);
  }
  return FDNNUQ_OK;
}
