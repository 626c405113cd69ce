#include "mcmc/moves.h"

#include "mcmc/replicas.h"
#include "numerics/simd/simd.h"
#include <math.h>

static struct fq_framed *make_framed(fq_arena *arena, size_t n, size_t dim) {
  struct fq_framed *framed = FQ_NEW(arena, struct fq_framed, 1);
  if (framed)
    *framed = (struct fq_framed){fq_matrix(arena, n, dim), fq_matrix(arena, n, dim),
                                 fq_vector(arena, n), FQ_NEW(arena, size_t, n)};
  return framed;
}

static void allocate(fq_arena *arena, fq_chains *chains) {
  size_t n = chains->walkers;
  size_t dim = chains->dim;
  size_t rungs = chains->plan.rungs;
  chains->powers = fq_vector(arena, rungs);
  chains->references = FQ_NEW(arena, fq_mixture, rungs);
  chains->swaps_tried = fq_vector(arena, rungs);
  chains->swaps_accepted = fq_vector(arena, rungs);
  chains->z = fq_matrix(arena, n, dim);
  chains->trial = fq_matrix(arena, n, dim);
  chains->gradient = fq_matrix(arena, n, dim);
  chains->trial_gradient = fq_matrix(arena, n, dim);
  chains->payload = fq_matrix(arena, n, chains->plan.target.payload);
  chains->trial_payload = fq_matrix(arena, n, chains->plan.target.payload);
  chains->misfit = fq_vector(arena, n);
  chains->trial_misfit = fq_vector(arena, n);
  chains->acceptance = fq_vector(arena, n);
  chains->log_ratio = fq_vector(arena, n);
  chains->moved = FQ_NEW(arena, bool, n);
  chains->waiting = FQ_NEW(arena, size_t, n);
  chains->walker = FQ_NEW(arena, struct fq_walker, n);
  chains->states = fq_arena_take(arena, n, chains->state_bytes, 1);
  chains->requests = FQ_NEW(arena, int32_t, n);
  chains->work = fq_vector(arena, n);
  chains->here = make_framed(arena, n, dim);
  chains->there = make_framed(arena, n, dim);
}

fdnnuq_status fq_chains_create(fq_arena *arena, const fq_chain_plan *plan, fq_chains **out) {
  fq_chains *chains = *out = FQ_NEW(arena, fq_chains, 1);
  fq_gaussian *standard = FQ_NEW(arena, fq_gaussian, 1);
  FQ_TRY(fq_arena_status(arena));
  size_t dim = plan->target.dim;
  size_t bytes = plan->kernel ? plan->kernel->state_bytes(plan->kernel_user, dim) : 0;
  *chains = (fq_chains){.plan = *plan,
                        .dim = dim,
                        .walkers = plan->chains * plan->rungs,
                        .state_bytes = (bytes + 63) / 64 * 64,
                        .weights = {[FQ_MOVE_KERNEL] = 1},
                        .jump_spread = 1,
                        .swapping = true,
                        .schedule = fq_random_stream(plan->seed, plan->purpose, UINT64_MAX)};
  allocate(arena, chains);
  FQ_TRY(fq_gaussian_standard(arena, dim, standard));
  uint64_t first = plan->copies ? (UINT64_C(1) << 32) + plan->first_chain * plan->copies
                                : plan->first_chain * plan->rungs;
  for (size_t i = 0; i < chains->walkers; i++)
    chains->walker[i].random = fq_random_stream(plan->seed, plan->purpose, first + i);
  /* The ladder starts geometric, and ends on the prior. */
  static const double whole = 1;
  for (size_t r = 0; r < plan->rungs; r++) {
    chains->powers[r] = r == 0 || r + 1 < plan->rungs ? pow(4, -(double)r) : 0;
    chains->references[r] = (fq_mixture){1, standard, &whole};
  }
  fq_chains_restart_kernels(chains);
  return FDNNUQ_OK;
}

fdnnuq_status fq_chains_set_reference(fq_arena *arena, fq_chains *chains, fq_mixture reference) {
  chains->framed = false;
  for (size_t r = 0; r < chains->plan.rungs; r++)
    FQ_TRY(fq_mixture_temper(arena, &reference, chains->powers[r], &chains->references[r]));
  return FDNNUQ_OK;
}

void fq_chains_restart_kernels(fq_chains *chains) {
  const fq_chain_plan *plan = &chains->plan;
  memset(chains->states, 0, chains->walkers * chains->state_bytes);
  for (size_t i = 0; plan->kernel && i < chains->walkers; i++)
    plan->kernel->start(plan->kernel_user, fq_kernel_state(chains, i), chains->dim,
                        plan->kernel_step);
}

fdnnuq_status fq_chains_place(fq_chains *chains, bool evaluate) {
  const fq_target *target = &chains->plan.target;
  bool with_gradient = evaluate && fq_uses_gradient(chains);
  chains->framed = false;
  for (size_t i = 0; i < chains->walkers; i++)
    chains->walker[i].has_gradient = with_gradient;
  if (!evaluate)
    return FDNNUQ_OK;
  return target->evaluate(target->context, chains->walkers, chains->z, chains->misfit,
                          with_gradient ? chains->gradient : NULL, chains->payload);
}

void fq_chains_copy_tuning(fq_chains *chains, const fq_chains *from) {
  size_t rungs = chains->plan.rungs;
  size_t copies = fq_max(chains->plan.copies, 1);
  memcpy(chains->weights, from->weights, sizeof from->weights);
  chains->jump_spread = from->jump_spread;
  chains->tiles = from->tiles;
  chains->proposer = from->proposer;
  chains->proposer_context = from->proposer_context;
  fq_copy(rungs, from->powers, chains->powers);
  memcpy(chains->references, from->references, rungs * sizeof *from->references);
  chains->framed = false;
  for (size_t i = 0; chains->plan.kernel && i < chains->walkers; i++)
    memcpy(fq_kernel_state(chains, i),
           fq_kernel_state(from, (chains->plan.first_chain * rungs + i / copies) % from->walkers),
           chains->state_bytes);
}

void fq_chains_reset_counts(fq_chains *chains) {
  fq_fill(FQ_MOVES, 0, chains->tried);
  fq_fill(FQ_MOVES, 0, chains->accepted);
  fq_fill(chains->plan.rungs, 0, chains->swaps_tried);
  fq_fill(chains->plan.rungs, 0, chains->swaps_accepted);
  chains->evaluations = 0;
}

fdnnuq_status fq_evaluate_trials(fq_chains *chains, size_t count, bool with_gradient) {
  const fq_target *target = &chains->plan.target;
  chains->evaluations += (double)count * (1 + with_gradient);
  return target->evaluate(target->context, count, chains->trial, chains->trial_misfit,
                          with_gradient ? chains->trial_gradient : NULL, chains->trial_payload);
}

void fq_find_chances(fq_chains *chains, size_t count) {
  const double never = -40; /* the least uniform variate is exp(-36.7) */
  double *restrict ratio = chains->log_ratio;
  double *restrict chance = chains->work;
  for (size_t slot = 0; slot < count; slot++) {
    double value = ratio[slot] + 0 * chains->trial_misfit[slot]; /* NaN unless that is finite */
    ratio[slot] = value = value > never ? value : never;
    chance[slot] = value < 0 ? value : 0;
  }
  fq_elementary()->exp(count, chance, chance);
  for (size_t slot = 0; slot < count; slot++)
    ratio[slot] = ratio[slot] > never ? chance[slot] : 0;
}

/* These two fill in the trials, and log q(from | to) - log q(to | from). */
static void propose_jumps(fq_chains *chains) {
  size_t dim = chains->dim;
  double spread = chains->jump_spread;
  for (size_t first = 0, n = fq_alike(chains, chains->walkers); first < chains->walkers;
       first += n) {
    const fq_mixture *source = fq_reference_of(chains, first);
    source = chains->tiles && source == chains->references ? chains->tiles : source;
    double *to = chains->trial + first * dim;
    for (size_t i = 0; i < n; i++)
      fq_mixture_draw(source, spread, &chains->walker[first + i].random, to + i * dim);
    fq_mixture_log_kernels(source, spread, n, chains->z + first * dim, chains->log_ratio + first);
    fq_mixture_log_kernels(source, spread, n, to, chains->work);
    fq_subtract(n, chains->log_ratio + first, chains->work, chains->log_ratio + first);
  }
}

/* Lengths spread over two powers of 10, since the reference may be wrong where the walker is. */
static void propose_walks(fq_chains *chains) {
  size_t dim = chains->dim;
  for (size_t i = 0; i < chains->walkers; i++) {
    const fq_mixture *reference = fq_reference_of(chains, i);
    fdnnuq_random *random = &chains->walker[i].random;
    double *to = chains->trial + i * dim;
    fq_random_normals(random, dim, to);
    fq_scale(dim, 2 / sqrt((double)dim) * exp(fq_random_normal(random) - 0.3), to);
    fq_gaussian_stretch(&reference->parts[fq_random_below(random, reference->count)], 1, to, to);
    fq_axpy(dim, 1, chains->z + i * dim, to);
    chains->log_ratio[i] = 0;
  }
}

FQ_INLINE void decide_all(size_t dim, fq_chains *chains) {
  for (size_t i = 0; i < chains->walkers; i++) {
    const double *from = chains->z + i * dim;
    const double *to = chains->trial + i * dim;
    chains->log_ratio[i] +=
        chains->walker[i].power * (chains->misfit[i] - chains->trial_misfit[i]) +
        (fq_dot(dim, from, from) - fq_dot(dim, to, to)) / 2;
  }
  fq_find_chances(chains, chains->walkers);
  for (size_t i = 0; i < chains->walkers; i++)
    fq_decide(dim, chains, i, i, false);
}

static fdnnuq_status single_move(fq_chains *chains) {
  chains->framed = false;
  if (chains->move == FQ_MOVE_PROPOSER)
    FQ_TRY(chains->proposer(chains->proposer_context, chains, chains->trial, chains->log_ratio));
  else
    (chains->move == FQ_MOVE_JUMP ? propose_jumps : propose_walks)(chains);
  FQ_TRY(fq_evaluate_trials(chains, chains->walkers, false));
  FQ_SIZED(decide_all, chains->dim, chains);
  return FDNNUQ_OK;
}

static void swap_with_next(fq_chains *chains, size_t i) {
  size_t dim = chains->dim;
  size_t payload = chains->plan.target.payload;
  fq_swap(dim, chains->z + i * dim, chains->z + (i + 1) * dim);
  fq_swap(dim, chains->gradient + i * dim, chains->gradient + (i + 1) * dim);
  fq_swap(payload, chains->payload + i * payload, chains->payload + (i + 1) * payload);
  fq_swap(1, chains->misfit + i, chains->misfit + i + 1);
  struct fq_walker *pair = chains->walker + i;
  bool had_gradient = pair[0].has_gradient;
  pair[0].has_gradient = pair[1].has_gradient;
  pair[1].has_gradient = had_gradient;
}

static void exchange_replicas(fq_chains *chains) {
  size_t rungs = chains->plan.rungs;
  chains->framed = false;
  for (size_t first = 0; first < chains->walkers; first += rungs)
    for (size_t r = fq_first_swap(chains->step); r + 1 < rungs; r += 2) {
      size_t i = first + r;
      double chance = fq_swap_probability(chains->powers[r] - chains->powers[r + 1],
                                          chains->misfit[i] - chains->misfit[i + 1], 0);
      chains->swaps_tried[r]++;
      chains->swaps_accepted[r] += chance;
      if (fq_random_uniform(&chains->walker[i].random) < chance)
        swap_with_next(chains, i);
    }
}

fdnnuq_status fq_chains_step(fq_chains *chains) {
  fq_random_seek(&chains->schedule, chains->step);
  for (size_t i = 0, rung = 0; i < chains->walkers; i++) {
    fq_random_seek(&chains->walker[i].random, chains->step);
    chains->walker[i].power = chains->powers[rung];
    rung = rung + 1 < chains->plan.rungs ? rung + 1 : 0;
  }
  chains->move = (fq_move)fq_pick(FQ_MOVES, chains->weights, fq_random_uniform(&chains->schedule));
  FQ_TRY(chains->move == FQ_MOVE_KERNEL ? fq_kernel_move(chains) : single_move(chains));
  for (size_t i = 0; i < chains->walkers; i += chains->plan.rungs)
    chains->accepted[chains->move] += chains->acceptance[i];
  chains->tried[chains->move] += (double)chains->plan.chains;
  if (chains->swapping && chains->plan.rungs > 1)
    exchange_replicas(chains);
  chains->step++;
  return FDNNUQ_OK;
}
