/* Sampling an emulator's posterior, which costs no solves. */
#include "infer/run.h"

#include "mcmc/kernels.h"
#include "mcmc/tiles.h"
#include "numerics/linalg.h"
#include <math.h>

enum { EXPLORERS = 8 };

/* The evaluations after which a window ends the exploration, for each draw that was wanted. */
static const double most_for_a_draw[] = {
    [FQ_COST_NETWORK] = 400, [FQ_COST_RADIAL] = 50, [FQ_COST_MODEL] = 15};

void fq_exploration_free(fq_exploration *exploration) {
  fq_arena_free(&exploration->arena);
  fq_arena_free(&exploration->trace.arena);
  *exploration = (fq_exploration){0};
}

double fq_widening(const fq_run *run) {
  double informed = fq_gaussian_informed(run->reference.parts);
  return fmin(fmax(informed / (informed + 6), 0.25), 0.8);
}

bool fq_run_jumps(const fq_run *run, const fq_recipe *recipe) {
  return !recipe->on_prior && (!recipe->named || run->modes.count > 1);
}

const fdnnuq_kernel *fq_plain_kernel(const fq_run *run) {
  return run->problem->prior->dim <= 20 ? &fq_am : &fq_pcn;
}

fdnnuq_status fq_run_chains(fq_run *run, const fq_recipe *recipe, fq_arena *arena, fq_target target,
                            size_t chains, size_t rungs, const char *purpose, fq_chains **out) {
  const fq_settings *settings = &run->settings;
  fq_chain_plan plan = {.target = target,
                        .chains = chains,
                        .rungs = rungs,
                        .kernel = recipe->kernel,
                        .kernel_user = run->problem->kernel_user,
                        .kernel_step = recipe->step,
                        .seed = settings->seed,
                        .purpose = purpose};
  FQ_TRY(fq_chains_create(arena, &plan, out));
  /* No two uses of one purpose share their random numbers. */
  (*out)->step = (uint64_t)run->explorations++ << 32;
  if (fq_run_jumps(run, recipe))
    (*out)->weights[FQ_MOVE_JUMP] = (*out)->weights[FQ_MOVE_KERNEL] = 0.5;
  return FDNNUQ_OK;
}

static fdnnuq_status step(void *context, fq_chains *chains) {
  fq_run *run = context;
  if (chains->step % 64 == 0 || run->emulator->base)
    FQ_TRY(fq_door_poll(run->truth.door));
  return fq_chains_step(chains);
}

/* Chains start at the modes, so that they reach only what is joined to those. */
static fdnnuq_status explore(fq_run *run, const fq_recipe *recipe, double power, double ess,
                             fq_exploration *out) {
  const fq_settings *settings = &run->settings;
  size_t dim = run->problem->prior->dim;
  fq_cost cost = fq_emulator_cost(run->emulator);
  fq_exploration_free(out);
  FQ_TRY(fq_emulation_create(&out->arena, run->emulator, &run->base_runs, &out->emulation));
  FQ_TRY(fq_run_chains(run, recipe, &out->arena, fq_emulation_target(out->emulation), EXPLORERS,
                       power == 1 && recipe == &run->given ? settings->replicas : 1, "exploration",
                       &out->chains));
  fq_chains *chains = out->chains;
  for (size_t i = 0; i < chains->walkers; i++)
    fq_copy(dim, fq_run_home(run, i / chains->plan.rungs)->at.z, chains->z + i * dim);
  chains->powers[0] = power;
  bool on_prior = recipe->on_prior;
  fq_mixture reference = on_prior ? chains->references[0] : run->reference;
  FQ_TRY(fq_chains_set_reference(&run->arena, chains, reference));
  if (fq_run_jumps(run, recipe) && dim <= FQ_MOST_TILED_DIM && cost == FQ_COST_NETWORK) {
    fdnnuq_random random = fq_random_stream(settings->seed, "tiles", run->explorations);
    out->tiles = FQ_NEW(&out->arena, fq_mixture, 1);
    FQ_TRY(fq_arena_status(&out->arena));
    *out->tiles = chains->references[0];
    FQ_TRY(fq_tile(&out->arena, &chains->plan.target, power, &random, out->tiles));
    chains->tiles = out->tiles;
  }
  FQ_TRY(fq_chains_place(chains, true));
  fq_warmup plan = {.first_window = (size_t)fmax(24, ess / EXPLORERS),
                    .most_steps = 1 << 20,
                    .ess = ess,
                    .most_evaluations = ess * most_for_a_draw[cost] * (double)chains->plan.rungs,
                    .refit = !on_prior,
                    .tune_jumps = fq_run_jumps(run, recipe),
                    .step = step,
                    .context = run};
  FQ_TRY(fq_warm_up(&run->arena, chains, &plan, &reference, &out->trace));
  if (!on_prior)
    run->reference = reference;
  return FDNNUQ_OK;
}

fdnnuq_status fq_explore(fq_run *run, fq_recipe *recipe, double power, double ess,
                         fq_exploration *out) {
  if (!recipe->named)
    recipe->kernel = run->own.kernel ? run->own.kernel : fq_plain_kernel(run);
  FQ_TRY(explore(run, recipe, power, ess, out));
  if (recipe->named || power != 1 || recipe->kernel == &fq_inf_hmc || out->trace.cost < 20 ||
      !fq_emulator_has_gradient(run->emulator))
    return FDNNUQ_OK;
  /* Mixing is slow, so see whether gradients pay. */
  FQ_EXPLORATION rival = {0};
  recipe->kernel = &fq_inf_hmc;
  FQ_TRY(explore(run, recipe, power, ess, &rival));
  if (rival.trace.cost < out->trace.cost) {
    fq_exploration held = *out;
    *out = rival;
    rival = held;
  }
  run->own.kernel = recipe->kernel = out->chains->plan.kernel;
  return FDNNUQ_OK;
}
