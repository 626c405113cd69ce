/* What the files of the chain driver share. */
#ifndef FQ_MCMC_MOVES_H
#define FQ_MCMC_MOVES_H

#include "base/inline.h"
#include "mcmc/chains.h"
#include "numerics/linalg.h"

struct fq_walker {
  fdnnuq_random random;
  const fq_gaussian *frame;
  double power;
  bool has_gradient;
};

/* Points as a kernel sees them, in their walkers' frames. */
struct fq_framed {
  double *w, *gradient; /* [walkers][dim] */
  double *potential;    /* power misfit + |z|^2/2 - |w|^2/2 */
  size_t *cell;
};

static inline void *fq_kernel_state(const fq_chains *chains, size_t i) {
  return chains->states + i * chains->state_bytes;
}

static inline bool fq_uses_gradient(const fq_chains *chains) {
  return chains->plan.kernel && chains->plan.kernel->flags & FDNNUQ_KERNEL_USES_GRADIENT;
}

static inline const fq_mixture *fq_reference_of(const fq_chains *chains, size_t i) {
  return chains->references + (chains->plan.rungs == 1 ? 0 : i % chains->plan.rungs);
}

/* How many walkers in a row, out of `count`, surely share a reference. */
static inline size_t fq_alike(const fq_chains *chains, size_t count) {
  return chains->plan.rungs == 1 ? count : 1;
}

/* Unlike fq_copy, this is a few instructions where dim is a constant. */
FQ_INLINE void fq_copy_row(size_t dim, const double *from, size_t row, double *to, size_t to_row) {
  memcpy(to + to_row * dim, from + row * dim, dim * sizeof *to);
}

fdnnuq_status fq_evaluate_trials(fq_chains *chains, size_t count, bool with_gradient);

/* Turns the first `count` of log_ratio into probabilities of acceptance. */
void fq_find_chances(fq_chains *chains, size_t count);

/* Accepts or rejects the trial in `slot` for walker i, after fq_find_chances. */
FQ_INLINE bool fq_decide(size_t dim, fq_chains *chains, size_t i, size_t slot, bool with_gradient) {
  struct fq_walker *walker = &chains->walker[i];
  size_t payload = chains->plan.target.payload;
  double chance = chains->acceptance[i] = chains->log_ratio[slot];
  if (!(chains->moved[i] = fq_random_uniform(&walker->random) < chance))
    return false;
  chains->misfit[i] = chains->trial_misfit[slot];
  fq_copy_row(dim, chains->trial, slot, chains->z, i);
  fq_copy(payload, chains->trial_payload + slot * payload, chains->payload + i * payload);
  walker->has_gradient = with_gradient;
  if (with_gradient)
    fq_copy_row(dim, chains->trial_gradient, slot, chains->gradient, i);
  return true;
}

fdnnuq_status fq_kernel_move(fq_chains *chains);

#endif
