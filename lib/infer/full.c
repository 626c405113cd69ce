/* method=full: chains on the true model. */
#include "infer/run.h"

#include "mcmc/kernels.h"
#include "mcmc/tiles.h"
#include "numerics/linalg.h"
#include <math.h>

/* A gradient kernel that the emulator served must give way if the true model has no adjoint. */
static void choose_kernel(fq_run *run) {
  const fdnnuq_problem *problem = run->problem;
  fq_recipe *recipe = &run->given;
  bool has_gradient = problem->model->has_adjoint && problem->has_gradient;
  if (recipe->named && (has_gradient || !(recipe->kernel->flags & FDNNUQ_KERNEL_USES_GRADIENT)))
    return;
  *recipe =
      (fq_recipe){has_gradient && problem->prior->dim > 6 ? &fq_inf_hmc : fq_plain_kernel(run),
                  .on_prior = recipe->on_prior};
}

static size_t start_of(const fq_run *run, size_t chain) {
  return run->settings.chains >= FQ_MANY_CHAINS ? chain % FQ_SUPERCHAINS : chain;
}

static fdnnuq_status start_as_given(fq_run *run, fq_chains *chains) {
  const fdnnuq_problem *problem = run->problem;
  FQ_TRY(fq_solve_starts(&run->truth));
  for (size_t i = 0; i < chains->walkers; i++) {
    size_t start = start_of(run, i / chains->plan.rungs) % problem->n_starts;
    fq_copy(chains->dim, problem->starts + start * chains->dim, chains->z + i * chains->dim);
  }
  return fq_chains_place(chains, true);
}

/* Each chain starts at a draw from its mode's Laplace approximation, pulled back towards the mode
 * for as long as the truth finds it absurd. */
static fdnnuq_status start_near_modes(fq_run *run, fq_chains *chains) {
  static const double reach[] = {1, 0.5, 0.1, 0};
  size_t dim = chains->dim;
  fq_fill(chains->walkers, INFINITY, chains->misfit);
  for (size_t k = 0; k < FQ_COUNT(reach); k++) {
    bool settled = true;
    for (size_t i = 0; i < chains->walkers; i++) {
      size_t start = start_of(run, i / chains->plan.rungs);
      const fq_mode *home = fq_run_home(run, start);
      double *z = chains->z + i * dim;
      if (fq_potential(dim, z, chains->misfit[i]) < home->potential + 10 + (double)dim)
        continue;
      settled = false;
      fdnnuq_random random = fq_random_stream(run->settings.seed, "starts", start);
      fq_random_normals(&random, dim, z);
      fq_scale(dim, reach[k], z);
      fq_gaussian_colour(&home->laplace, 1, z, z);
    }
    if (settled)
      break;
    FQ_TRY(fq_chains_place(chains, true));
  }
  return FDNNUQ_OK;
}

/* Jumps from parts that fit only the middle of a curved posterior would give a fine ESS while its
 * ends went unseen. One broad part finds the ends, and the ESS then shows how slowly they mix. */
static fdnnuq_status add_broad_jumps(fq_run *run, const fq_trace *trace, fq_chains *chains) {
  const double share = 0.25;
  size_t dim = chains->dim;
  size_t count = run->reference.count;
  FQ_SCRATCH(scratch);
  double *stretched = fq_matrix(&scratch, trace->count + 1, dim);
  const double **points = FQ_NEW(&scratch, const double *, trace->count);
  fq_mixture *mixture = FQ_NEW(&run->arena, fq_mixture, 1);
  fq_gaussian *parts = FQ_NEW(&run->arena, fq_gaussian, count + 1);
  double *weights = fq_vector(&run->arena, count + 1);
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(fq_arena_status(&run->arena));
  double *mean = stretched + trace->count * dim;
  for (size_t i = 0; i < trace->count; i++)
    fq_axpy(dim, 1 / (double)trace->count, trace->z + i * dim, mean);
  for (size_t i = 0; i < trace->count; i++) {
    for (size_t j = 0; j < dim; j++)
      stretched[i * dim + j] = mean[j] + 2.5 * (trace->z[i * dim + j] - mean[j]);
    points[i] = stretched + i * dim;
  }
  for (size_t k = 0; k <= count; k++) {
    parts[k] = run->reference.parts[k % count];
    weights[k] = k < count ? (1 - share) * run->reference.weights[k] : share;
  }
  *mixture = (fq_mixture){count + 1, parts, weights};
  chains->tiles = mixture;
  return fq_gaussian_refit(&run->arena, parts + count, trace->count, points, (double)trace->count);
}

static fdnnuq_status warm_up(fq_run *run, fq_sampler *sampler) {
  const fq_settings *settings = &run->settings;
  fq_chains *chains = sampler->chains;
  bool on_prior = run->given.on_prior;
  fq_warmup plan = {.first_window = fq_max(settings->warmup / 16, 16),
                    .most_steps = settings->warmup,
                    .refit = !on_prior,
                    .tune_jumps = fq_run_jumps(run, &run->given),
                    .step = fq_sampler_step,
                    .context = sampler};
  if (settings->warmup == FQ_AUTO) {
    size_t allowance = fq_door_remaining(run->truth.door) / 2 + 1;
    size_t step_cost =
        chains->walkers * (run->given.kernel->flags & FDNNUQ_KERNEL_USES_GRADIENT ? 8 : 1);
    plan.first_window = fq_min(fq_max(128 / settings->chains, 8), allowance / step_cost + 1);
    plan.most_steps = settings->draws == FQ_AUTO ? 1 << 30 : fq_max(settings->draws, 200);
    plan.ess = fmax(50, 4 * (double)settings->chains);
    plan.allowance = (double)allowance;
  }
  FQ_EXPLORATION seen = {0};
  fq_mixture reference = on_prior ? chains->references[0] : run->reference;
  uint64_t first = chains->step;
  FQ_TRY(fq_warm_up(&run->arena, chains, &plan, &reference, &seen.trace));
  if (!on_prior)
    run->reference = reference;
  run->record.warmup = chains->step - first;
  /* A reference that is accepted this often is the posterior, tails and all. */
  bool fits = chains->weights[FQ_MOVE_JUMP] > 0.7 && reference.count == 1;
  bool curved = fq_run_jumps(run, &run->given) && !fits && chains->dim <= FQ_MOST_TILED_DIM &&
                seen.trace.count > 0;
  return curved ? add_broad_jumps(run, &seen.trace, chains) : FDNNUQ_OK;
}

fdnnuq_status fq_run_full(fq_run *run) {
  const fq_settings *settings = &run->settings;
  bool on_prior = run->given.on_prior;
  bool as_given = on_prior && run->problem->n_starts > 0;
  if (!as_given && run->modes.count == 0)
    FQ_TRY(fq_run_locate(run));
  FQ_TRY(fq_run_enter(run, FQ_STAGE_WARMUP));
  FQ_SCRATCH(scratch);
  fq_sampler sampler = {.run = run};
  choose_kernel(run);
  FQ_TRY(fq_run_chains(run, &run->given, &scratch, fq_truth_target(&run->truth), settings->chains,
                       settings->replicas, "full", &sampler.chains));
  if (!on_prior)
    FQ_TRY(fq_chains_set_reference(&run->arena, sampler.chains, run->reference));
  FQ_TRY(as_given ? start_as_given(run, sampler.chains) : start_near_modes(run, sampler.chains));
  FQ_TRY(fq_lookahead_create(&scratch, &sampler));
  FQ_TRY(warm_up(run, &sampler));
  bool halted;
  return fq_sample_until_done(&sampler, 1, &halted);
}
