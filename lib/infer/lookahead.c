/* Solving ahead. A copy of the chains runs on, with the same random numbers, against a guess of the
 * misfit. Where the guess takes the same decisions as the truth, it asks for the same points. */
#include "infer/run.h"

#include "numerics/linalg.h"
#include <math.h>

struct fq_lookahead {
  fq_sampler *sampler;
  fq_chains *shadow;
  size_t count, room;
  double *z; /* the points that the shadow has asked for */
};

/* The emulator's misfit, or else the one under which the reference would be the posterior. */
static fdnnuq_status guess(struct fq_lookahead *ahead, size_t count, const double *z,
                           double *misfit) {
  const fq_mixture *reference = ahead->shadow->references;
  size_t dim = ahead->shadow->dim;
  if (ahead->sampler->emulation)
    return fq_emulate(ahead->sampler->emulation, count, z, misfit);
  for (size_t i = 0; i < count; i++, z += dim) {
    const fq_gaussian *part = &reference->parts[fq_mixture_cell(reference, z)];
    misfit[i] = (fq_gaussian_distance(part, z) - fq_dot(dim, z, z)) / 2;
  }
  return FDNNUQ_OK;
}

static fdnnuq_status note_and_guess(void *context, size_t count, const double *z, double *misfit,
                                    double *gradient, double *payload) {
  struct fq_lookahead *ahead = context;
  size_t dim = ahead->shadow->dim;
  size_t taken = fq_min(count, ahead->room - ahead->count);
  fq_copy(taken * dim, z, ahead->z + ahead->count * dim);
  ahead->count += taken;
  return guess(ahead, count, z, misfit);
}

fdnnuq_status fq_lookahead_create(fq_arena *arena, fq_sampler *sampler) {
  fq_chain_plan plan = sampler->chains->plan;
  size_t workers = fq_door_width(sampler->run->truth.door);
  if (workers <= sampler->chains->walkers ||
      (plan.kernel && plan.kernel->flags & FDNNUQ_KERNEL_USES_GRADIENT))
    return FDNNUQ_OK;
  struct fq_lookahead *ahead = FQ_NEW(arena, struct fq_lookahead, 1);
  double *z = fq_matrix(arena, 2 * workers, plan.target.dim);
  FQ_TRY(fq_arena_status(arena));
  *ahead = (struct fq_lookahead){.sampler = sampler, .room = 2 * workers, .z = z};
  plan.target = (fq_target){ahead, plan.target.dim, 0, note_and_guess};
  sampler->lookahead = ahead;
  return fq_chains_create(arena, &plan, &ahead->shadow);
}

static fdnnuq_status plan_hints(fq_sampler *sampler) {
  struct fq_lookahead *ahead = sampler->lookahead;
  fq_chains *shadow = ahead->shadow;
  fq_truth *truth = &sampler->run->truth;
  fq_chains_copy_tuning(shadow, sampler->chains);
  shadow->step = sampler->chains->step;
  fq_copy(shadow->walkers * shadow->dim, sampler->chains->z, shadow->z);
  FQ_TRY(guess(ahead, shadow->walkers, shadow->z, shadow->misfit));
  FQ_TRY(fq_chains_place(shadow, false));
  ahead->count = 0;
  FQ_TRY(fq_chains_step(shadow));
  size_t now = ahead->count;
  FQ_TRY(fq_truth_map(truth, now, ahead->z));
  if (fq_door_spare(truth->door, now, truth->inputs) == 0)
    return FDNNUQ_OK;
  /* Twice as far as the workers reach, because the door passes over what it has solved already. */
  while (ahead->count < ahead->room)
    FQ_TRY(fq_chains_step(shadow));
  FQ_TRY(fq_truth_map(truth, ahead->count - now, ahead->z + now * shadow->dim));
  return fq_door_hint(truth->door, ahead->count - now, truth->inputs);
}

fdnnuq_status fq_look_ahead(fq_sampler *sampler) {
  return sampler->lookahead ? plan_hints(sampler) : FDNNUQ_OK;
}
