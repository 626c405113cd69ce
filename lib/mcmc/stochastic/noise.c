/* The noise that drives the chains.
 *
 * Exact normal variates would cost more than a small network's gradient. A first-order scheme needs
 * only the moments of its noise, so each random byte picks one of 256 equally likely quantiles,
 * scaled to a variance of exactly 1. Odd moments are 0, and the fourth is 2.9 in place of 3: an
 * error of the same order in the step size as the scheme's own, and far smaller. */
#include "mcmc/stochastic/chain.h"

#include "numerics/linalg.h"
#include "numerics/special.h"
#include <math.h>

void fq_noise_levels(double levels[FQ_NOISE_LEVELS]) {
  for (size_t i = 0; i < FQ_NOISE_LEVELS / 2; i++) {
    levels[i] = fq_normal_quantile(((double)i + 0.5) / FQ_NOISE_LEVELS);
    levels[FQ_NOISE_LEVELS - 1 - i] = -levels[i];
  }
  fq_scale(FQ_NOISE_LEVELS, sqrt(FQ_NOISE_LEVELS / fq_dot(FQ_NOISE_LEVELS, levels, levels)),
           levels);
}

void fq_draw_noise(fq_stochastic_chain *chain) {
  for (size_t first = 0; first < chain->target->dim; first += FQ_NOISE_PER_WORD) {
    uint64_t bits = fq_random_bits(&chain->random);
    for (size_t i = 0; i < FQ_NOISE_PER_WORD; i++, bits /= FQ_NOISE_LEVELS)
      chain->noise[first + i] = chain->levels[bits % FQ_NOISE_LEVELS];
  }
}
