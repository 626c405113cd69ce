#include "mcmc/chains.h"

#include "mcmc/replicas.h"
#include "numerics/linalg.h"
#include <math.h>

/* What a walker needs during a kernel's move, and what it can reuse from the last. */
struct fq_walker {
  fdnnuq_random random;
  const fq_gaussian *frame; /* w is z in this frame; NULL if z has been moved otherwise */
  size_t cell;
  bool has_gradient;
  double *w, *next;
};

static void *state_of(const fq_chains *chains, size_t i) {
  return chains->states + i * chains->state_bytes;
}

static size_t rung_of(const fq_chains *chains, size_t i) {
  return chains->plan.rungs == 1 ? 0 : i % chains->plan.rungs;
}

static bool uses_gradient(const fq_chains *chains) {
  return chains->plan.kernel && chains->plan.kernel->flags & FDNNUQ_KERNEL_USES_GRADIENT;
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
  chains->work = fq_matrix(arena, 2 * n + 1, dim);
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
  for (size_t i = 0; i < chains->walkers; i++)
    chains->walker[i] = (struct fq_walker){
        .random = fq_random_stream(plan->seed, plan->purpose, plan->first_chain * plan->rungs + i),
        .w = chains->work + (2 * i + 1) * dim,
        .next = chains->work + (2 * i + 2) * dim};
  /* The ladder starts geometric, and ends on the prior. */
  static const double whole = 1;
  for (size_t r = 0; r < plan->rungs; r++) {
    chains->powers[r] = r == 0 || r + 1 < plan->rungs ? pow(4, -(double)r) : 0;
    chains->references[r] = (fq_mixture){1, standard, &whole};
  }
  fq_chains_restart_kernels(chains);
  return FDNNUQ_OK;
}

static void forget_frames(fq_chains *chains) {
  for (size_t i = 0; i < chains->walkers; i++)
    chains->walker[i].frame = NULL;
}

fdnnuq_status fq_chains_set_reference(fq_arena *arena, fq_chains *chains, fq_mixture reference) {
  forget_frames(chains);
  for (size_t r = 0; r < chains->plan.rungs; r++)
    FQ_TRY(fq_mixture_temper(arena, &reference, chains->powers[r], &chains->references[r]));
  return FDNNUQ_OK;
}

void fq_chains_restart_kernels(fq_chains *chains) {
  const fq_chain_plan *plan = &chains->plan;
  memset(chains->states, 0, chains->walkers * chains->state_bytes);
  for (size_t i = 0; plan->kernel && i < chains->walkers; i++)
    plan->kernel->start(plan->kernel_user, state_of(chains, i), chains->dim, plan->kernel_step);
}

fdnnuq_status fq_chains_place(fq_chains *chains, bool evaluate) {
  const fq_target *target = &chains->plan.target;
  bool with_gradient = evaluate && uses_gradient(chains);
  forget_frames(chains);
  for (size_t i = 0; i < chains->walkers; i++)
    chains->walker[i].has_gradient = with_gradient;
  if (!evaluate)
    return FDNNUQ_OK;
  return target->evaluate(target->context, chains->walkers, chains->z, chains->misfit,
                          with_gradient ? chains->gradient : NULL, chains->payload);
}

void fq_chains_copy_tuning(fq_chains *chains, const fq_chains *from) {
  size_t rungs = chains->plan.rungs;
  memcpy(chains->weights, from->weights, sizeof from->weights);
  chains->jump_spread = from->jump_spread;
  chains->tiles = from->tiles;
  chains->proposer = from->proposer;
  chains->proposer_context = from->proposer_context;
  fq_copy(rungs, from->powers, chains->powers);
  memcpy(chains->references, from->references, rungs * sizeof *from->references);
  forget_frames(chains);
  for (size_t i = 0; chains->plan.kernel && i < chains->walkers; i++)
    memcpy(state_of(chains, i),
           state_of(from, (chains->plan.first_chain * rungs + i) % from->walkers),
           chains->state_bytes);
}

void fq_chains_reset_counts(fq_chains *chains) {
  fq_fill(FQ_MOVES, 0, chains->tried);
  fq_fill(FQ_MOVES, 0, chains->accepted);
  fq_fill(chains->plan.rungs, 0, chains->swaps_tried);
  fq_fill(chains->plan.rungs, 0, chains->swaps_accepted);
  chains->evaluations = 0;
}

static fdnnuq_status evaluate_trials(fq_chains *chains, size_t count, bool with_gradient) {
  const fq_target *target = &chains->plan.target;
  chains->evaluations += (double)count * (1 + with_gradient);
  return target->evaluate(target->context, count, chains->trial, chains->trial_misfit,
                          with_gradient ? chains->trial_gradient : NULL, chains->trial_payload);
}

static double probability(double log_ratio) {
  return log_ratio >= 0 ? 1 : log_ratio > -40 ? exp(log_ratio) : 0;
}

/* Accepts or rejects the trial in `slot` for walker i. */
static bool decide(fq_chains *chains, size_t i, size_t slot, double log_ratio, bool with_gradient) {
  struct fq_walker *walker = &chains->walker[i];
  size_t dim = chains->dim;
  size_t payload = chains->plan.target.payload;
  chains->acceptance[i] = isfinite(chains->trial_misfit[slot]) ? probability(log_ratio) : 0;
  chains->moved[i] = fq_random_uniform(&walker->random) < chains->acceptance[i];
  if (!chains->moved[i])
    return false;
  chains->misfit[i] = chains->trial_misfit[slot];
  fq_copy(dim, chains->trial + slot * dim, chains->z + i * dim);
  fq_copy(payload, chains->trial_payload + slot * payload, chains->payload + i * payload);
  walker->has_gradient = with_gradient;
  if (with_gradient)
    fq_copy(dim, chains->trial_gradient + slot * dim, chains->gradient + i * dim);
  return true;
}

/* The kernel's potential, power misfit + |z|^2/2 - |w|^2/2. Its gradient goes to chains->work. */
static double potential_in_frame(fq_chains *chains, size_t i, const double *z, const double *w,
                                 double misfit, const double *gradient) {
  size_t dim = chains->dim;
  double power = chains->powers[rung_of(chains, i)];
  if (gradient) {
    for (size_t j = 0; j < dim; j++)
      chains->work[j] = power * gradient[j] + z[j];
    fq_gaussian_stretch(chains->walker[i].frame, chains->work, chains->work);
    fq_axpy(dim, -1, w, chains->work);
  }
  return power * misfit + (fq_dot(dim, z, z) - fq_dot(dim, w, w)) / 2;
}

/* Other moves, and swaps, leave walkers without the gradient that the kernel starts from. */
static fdnnuq_status restore_gradients(fq_chains *chains) {
  size_t dim = chains->dim;
  size_t count = 0;
  for (size_t i = 0; i < chains->walkers; i++)
    if (!chains->walker[i].has_gradient) {
      fq_copy(dim, chains->z + i * dim, chains->trial + count * dim);
      chains->waiting[count++] = i;
    }
  if (count > 0)
    FQ_TRY(evaluate_trials(chains, count, true));
  for (size_t slot = 0; slot < count; slot++) {
    size_t i = chains->waiting[slot];
    fq_copy(dim, chains->trial_gradient + slot * dim, chains->gradient + i * dim);
    chains->walker[i].has_gradient = true;
  }
  return FDNNUQ_OK;
}

/* The walkers that wait for the target. */
typedef struct {
  size_t count;
  bool with_gradient;
} queue;

static fdnnuq_status enqueue(fq_chains *chains, queue *line, size_t i, int32_t request) {
  const fdnnuq_kernel *kernel = chains->plan.kernel;
  if (request < 0)
    return FQ_FAIL(FDNNUQ_ERROR_STOPPED, "kernel %s asked to stop (code %d)", kernel->name,
                   (int)request);
  FQ_REQUIRE(
      request == FDNNUQ_KERNEL_WANT_VALUE ||
          (request == FDNNUQ_KERNEL_WANT_GRADIENT && uses_gradient(chains)),
      "kernel %s returned %d, but must ask for a value, or for a gradient if its flags say so",
      kernel->name, (int)request);
  line->with_gradient |= request == FDNNUQ_KERNEL_WANT_GRADIENT;
  chains->waiting[line->count++] = i;
  return FDNNUQ_OK;
}

/* `part` is SIZE_MAX for the frame of the walker's own cell. */
static fdnnuq_status begin_move(fq_chains *chains, queue *line, size_t i, size_t part) {
  struct fq_walker *walker = &chains->walker[i];
  const fq_mixture *reference = &chains->references[rung_of(chains, i)];
  const double *z = chains->z + i * chains->dim;
  walker->cell = part == SIZE_MAX ? fq_mixture_cell(reference, z, chains->work) : part;
  if (walker->frame != &reference->parts[walker->cell]) {
    walker->frame = &reference->parts[walker->cell];
    fq_gaussian_whiten(walker->frame, z, walker->w);
  }
  const double *gradient = uses_gradient(chains) ? chains->gradient + i * chains->dim : NULL;
  double potential = potential_in_frame(chains, i, z, walker->w, chains->misfit[i], gradient);
  return enqueue(chains, line, i,
                 chains->plan.kernel->propose(chains->plan.kernel_user, state_of(chains, i),
                                              &walker->random, walker->w, potential,
                                              gradient ? chains->work : NULL, walker->next));
}

static fdnnuq_status resume_move(fq_chains *chains, queue *line, size_t slot, bool with_gradient,
                                 bool own_cell) {
  const fq_chain_plan *plan = &chains->plan;
  size_t i = chains->waiting[slot];
  struct fq_walker *walker = &chains->walker[i];
  const double *z = chains->trial + slot * chains->dim;
  const double *gradient = with_gradient ? chains->trial_gradient + slot * chains->dim : NULL;
  double potential =
      potential_in_frame(chains, i, z, walker->next, chains->trial_misfit[slot], gradient);
  double log_ratio = -INFINITY;
  if (isfinite(potential)) {
    int32_t request =
        plan->kernel->resume(plan->kernel_user, state_of(chains, i), &walker->random, potential,
                             gradient ? chains->work : NULL, walker->next, &log_ratio);
    if (request != FDNNUQ_KERNEL_DONE)
      return enqueue(chains, line, i, request);
  }
  /* From another cell, the way back would be proposed in another frame. */
  if (own_cell &&
      fq_mixture_cell(&chains->references[rung_of(chains, i)], z, chains->work) != walker->cell)
    log_ratio = -INFINITY;
  if (decide(chains, i, slot, log_ratio, with_gradient))
    fq_copy(chains->dim, walker->next, walker->w);
  if (chains->adapting && own_cell && plan->kernel->adapt)
    plan->kernel->adapt(plan->kernel_user, state_of(chains, i), walker->w, chains->acceptance[i]);
  return FDNNUQ_OK;
}

static fdnnuq_status kernel_move(fq_chains *chains) {
  /* Now and then all walkers use one frame, picked blindly, in which they may cross between cells.
   */
  size_t parts = chains->references->count;
  size_t part = SIZE_MAX;
  if (parts > 1 && fq_random_uniform(&chains->schedule) < 0.25)
    part = fq_random_below(&chains->schedule, parts);
  if (uses_gradient(chains))
    FQ_TRY(restore_gradients(chains));
  queue line = {0};
  for (size_t i = 0; i < chains->walkers; i++)
    FQ_TRY(begin_move(chains, &line, i, part));
  while (line.count > 0) {
    queue served = line;
    line = (queue){0};
    for (size_t slot = 0; slot < served.count; slot++) {
      const struct fq_walker *walker = &chains->walker[chains->waiting[slot]];
      fq_gaussian_colour(walker->frame, walker->next, chains->trial + slot * chains->dim);
    }
    FQ_TRY(evaluate_trials(chains, served.count, served.with_gradient));
    for (size_t slot = 0; slot < served.count; slot++)
      FQ_TRY(resume_move(chains, &line, slot, served.with_gradient, part == SIZE_MAX));
  }
  return FDNNUQ_OK;
}

/* Proposes a jump or a walk for walker i, and returns log q(from | to) - log q(to | from). */
static double propose_from_reference(fq_chains *chains, size_t i) {
  const fq_mixture *reference = &chains->references[rung_of(chains, i)];
  fdnnuq_random *random = &chains->walker[i].random;
  size_t dim = chains->dim;
  const double *from = chains->z + i * dim;
  double *to = chains->trial + i * dim;
  if (chains->move == FQ_MOVE_JUMP) {
    reference = chains->tiles && rung_of(chains, i) == 0 ? chains->tiles : reference;
    fq_mixture_draw(reference, chains->jump_spread, random, to);
    return fq_mixture_log_kernel(reference, chains->jump_spread, from, chains->work) -
           fq_mixture_log_kernel(reference, chains->jump_spread, to, chains->work);
  }
  /* Lengths spread over two powers of 10, since the reference may be wrong where the walker is. */
  fq_random_normals(random, dim, to);
  fq_scale(dim, 2 / sqrt((double)dim) * exp(fq_random_normal(random) - 0.3), to);
  fq_gaussian_stretch(&reference->parts[fq_random_below(random, reference->count)], to, to);
  fq_axpy(dim, 1, from, to);
  return 0;
}

static fdnnuq_status single_move(fq_chains *chains) {
  size_t dim = chains->dim;
  if (chains->move == FQ_MOVE_PROPOSER)
    FQ_TRY(chains->proposer(chains->proposer_context, chains, chains->trial, chains->log_ratio));
  else
    for (size_t i = 0; i < chains->walkers; i++)
      chains->log_ratio[i] = propose_from_reference(chains, i);
  FQ_TRY(evaluate_trials(chains, chains->walkers, false));
  for (size_t i = 0; i < chains->walkers; i++) {
    const double *from = chains->z + i * dim;
    const double *to = chains->trial + i * dim;
    double gain =
        chains->powers[rung_of(chains, i)] * (chains->misfit[i] - chains->trial_misfit[i]) +
        (fq_dot(dim, from, from) - fq_dot(dim, to, to)) / 2;
    if (decide(chains, i, i, gain + chains->log_ratio[i], false))
      chains->walker[i].frame = NULL;
  }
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
  pair[0].frame = pair[1].frame = NULL;
}

static void exchange_replicas(fq_chains *chains) {
  size_t rungs = chains->plan.rungs;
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
  for (size_t i = 0; i < chains->walkers; i++)
    fq_random_seek(&chains->walker[i].random, chains->step);
  chains->move = (fq_move)fq_pick(FQ_MOVES, chains->weights, fq_random_uniform(&chains->schedule));
  FQ_TRY(chains->move == FQ_MOVE_KERNEL ? kernel_move(chains) : single_move(chains));
  for (size_t i = 0; i < chains->walkers; i += chains->plan.rungs)
    chains->accepted[chains->move] += chains->acceptance[i];
  chains->tried[chains->move] += (double)chains->plan.chains;
  if (chains->swapping && chains->plan.rungs > 1)
    exchange_replicas(chains);
  chains->step++;
  return FDNNUQ_OK;
}
