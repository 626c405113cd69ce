/* method=exact: the frozen emulator proposes, the truth corrects, and a guard watches them. */
#include "infer/run.h"

#include "base/text.h"
#include "numerics/linalg.h"
#include <math.h>

enum { MOST_RETRIES = 3, FIRST_CHECK = 96, MOST_KEPT = 1500, MOST_KEPT_VALUES = 1 << 25 };

typedef enum { SOUND, LIGHT_TAILS, POOR } finding;

/* exp(-D) is the true density over the emulator's. The chain sticks where that is large. */
typedef struct {
  fq_sampler *sampler;
  fq_arena *arena;
  bool cautious; /* half of all moves bypass the emulator, whose tails are widened */
  size_t count, capacity, next_check, kept;
  double *log_weights; /* -D at each proposal of a subchain, and wherever a bypass went */
  double typical;      /* a running mean of them */
  finding found;
} guard;

static double acceptance(const fq_chains *chains) {
  return (chains->accepted[FQ_MOVE_PROPOSER] + 1) / (chains->tried[FQ_MOVE_PROPOSER] + 1);
}

/* Proposals at which the emulator was wrong are kept, in case it has to be trained again. */
static fdnnuq_status observe(guard *g, size_t walker) {
  const fq_chains *chains = g->sampler->chains;
  const double *z = chains->trial + walker * chains->dim;
  const double *y = chains->trial_payload + walker * chains->plan.target.payload;
  double misfit = chains->trial_misfit[walker];
  double emulated;
  FQ_TRY(fq_emulate(g->sampler->emulation, 1, z, &emulated));
  double log_weight = emulated - misfit;
  fq_truth *truth = &g->sampler->run->truth;
  if (!(fabs(log_weight - g->typical) < 0.3) && truth->outcomes[walker] != FQ_INTERRUPTED &&
      g->kept++ < fq_min(MOST_KEPT, MOST_KEPT_VALUES / chains->plan.target.payload))
    FQ_TRY(fq_truth_keep(truth, z, y, misfit, true));
  if (!isfinite(log_weight))
    return FDNNUQ_OK;
  if (g->count == g->capacity)
    g->log_weights = fq_arena_resize(g->arena, g->log_weights, g->capacity = 2 * g->count + 1024, 1,
                                     sizeof(double));
  FQ_TRY(fq_arena_status(g->arena));
  g->log_weights[g->count++] = log_weight;
  g->typical += g->count == 1
                    ? log_weight - g->typical
                    : fmax(-1, fmin(log_weight - g->typical, 1)) / (double)fq_min(g->count, 50);
  return FDNNUQ_OK;
}

static fdnnuq_status has_light_tails(const guard *g, bool *light) {
  size_t count = g->count;
  FQ_SCRATCH(scratch);
  size_t *order = FQ_NEW(&scratch, size_t, count);
  FQ_TRY(fq_arena_status(&scratch));
  fq_order_by(count, g->log_weights, order);
  double largest = g->log_weights[order[count - 1]];
  double total = 0;
  for (size_t i = 0; i < count; i++)
    total += exp(g->log_weights[i] - largest);
  double ratio = (double)count / total;
  double shape = 0;
  if (ratio > 5 && count >= 200)
    FQ_TRY(fq_pareto_shape(count, g->log_weights, &shape));
  /* Errors that scatter everywhere give large weights too, but hide nothing: they only slow the
   * chain, as its ESS shows. A tail counts if it lies beyond such a scatter's. */
  double median = g->log_weights[order[count / 2]];
  double scatter = g->log_weights[order[count * 84 / 100]] - median;
  bool outlying = largest - median > scatter * (1 + sqrt(2 * log((double)count)));
  /* Pareto's k ignores scale, and overlooks a lone weight that carries much of the total. */
  *light = outlying && ((shape > 0.7 && total < 100) || (ratio > 15 && total < 40));
  return FDNNUQ_OK;
}

static fdnnuq_status watch(void *context, bool last, bool *halt) {
  guard *g = context;
  const fq_chains *chains = g->sampler->chains;
  fq_run *run = g->sampler->run;
  for (size_t i = 0; !last && i < chains->walkers; i += chains->plan.rungs)
    if (chains->move == FQ_MOVE_PROPOSER || chains->moved[i])
      FQ_TRY(observe(g, i));
  double tried = chains->tried[FQ_MOVE_PROPOSER];
  if (!last && tried < (double)g->next_check)
    return FDNNUQ_OK;
  g->next_check = (size_t)(1.5 * tried);
  bool light = false;
  if (!g->cautious && g->count > 0)
    FQ_TRY(has_light_tails(g, &light));
  double expected = g->cautious ? 0.1 : fmax(0.1, fmin(0.5, 0.6 * (1 - run->rejection)));
  g->found = acceptance(chains) < expected && !last ? POOR : light ? LIGHT_TAILS : SOUND;
  /* Starting again is no use if the budget could not then finish. */
  double again = fq_sampling_cost(run, fmin(1 - acceptance(chains), 0.5)) + 500;
  *halt = g->found != SOUND && (double)fq_door_remaining(run->truth.door) > again;
  return FDNNUQ_OK;
}

/* Chains start at the emulator's draws, or failing that at their modes. */
static fdnnuq_status start(fq_run *run, const fq_trace *trace, fq_chains *chains) {
  enum { TRIES = 6 };
  size_t dim = chains->dim;
  size_t n_out = chains->plan.target.payload;
  size_t rungs = chains->plan.rungs;
  size_t distinct = chains->plan.chains >= FQ_MANY_CHAINS ? FQ_SUPERCHAINS : chains->plan.chains;
  fdnnuq_random random = fq_random_stream(run->settings.seed, "starts", run->attempts);
  for (size_t c = 0; c < distinct; c++)
    chains->misfit[c * rungs] = INFINITY;
  for (int attempt = 0; attempt < TRIES; attempt++) {
    size_t count = 0;
    for (size_t c = 0; c < distinct; c++)
      if (!isfinite(chains->misfit[c * rungs])) {
        const double *z = attempt + 1 < TRIES
                              ? trace->z + fq_random_below(&random, trace->count) * dim
                              : fq_run_home(run, c)->at.z;
        fq_copy(dim, z, chains->trial + count * dim);
        chains->waiting[count++] = c * rungs;
      }
    FQ_TRY(fq_truth_solve(&run->truth, count, chains->trial, chains->trial_payload,
                          chains->trial_misfit));
    for (size_t k = 0; k < count; k++) {
      fq_copy(dim, chains->trial + k * dim, chains->z + chains->waiting[k] * dim);
      fq_copy(n_out, chains->trial_payload + k * n_out,
              chains->payload + chains->waiting[k] * n_out);
      chains->misfit[chains->waiting[k]] = chains->trial_misfit[k];
    }
  }
  for (size_t i = 0; i < chains->walkers; i++) {
    size_t source = i / rungs % distinct * rungs;
    fq_copy(dim, chains->z + source * dim, chains->z + i * dim);
    fq_copy(n_out, chains->payload + source * n_out, chains->payload + i * n_out);
    chains->misfit[i] = chains->misfit[source];
  }
  return fq_chains_place(chains, false);
}

/* Bypassing moves reach every mode that the search found, even one that the emulator lacks. */
static fdnnuq_status set_moves(fq_run *run, const guard *g, const fq_exploration *tuned,
                               fq_chains *chains) {
  size_t modes = run->modes.count;
  fq_gaussian *parts = FQ_NEW(g->arena, fq_gaussian, 2 * modes);
  double *weights = fq_vector(g->arena, 2 * modes);
  FQ_TRY(fq_arena_status(g->arena));
  for (size_t k = 0; k < modes; k++) {
    parts[k] = run->reference.parts[k];
    parts[modes + k] = run->modes.mixture.parts[k];
    weights[k] = 0.7 * run->reference.weights[k];
    weights[modes + k] = 0.3 * run->modes.mixture.weights[k];
  }
  fq_copy(chains->plan.rungs - 1, tuned->chains->powers + 1, chains->powers + 1);
  FQ_TRY(fq_chains_set_reference(g->arena, chains, (fq_mixture){2 * modes, parts, weights}));
  /* The emulator was not trained where the hotter rungs go. */
  double bypass = g->cautious || chains->plan.rungs > 1 ? 0.5 : 0.03;
  chains->weights[FQ_MOVE_KERNEL] = 0;
  chains->weights[FQ_MOVE_JUMP] = chains->weights[FQ_MOVE_WALK] = bypass / 2;
  chains->weights[FQ_MOVE_PROPOSER] = 1 - bypass;
  chains->jump_spread = 1 + 0.7 / sqrt((double)chains->dim);
  chains->proposer = fq_subchains_propose;
  fq_subchains *subchains;
  FQ_TRY(fq_subchains_create(run, g->arena, tuned, &subchains));
  chains->proposer_context = subchains;
  return FDNNUQ_OK;
}

/* The start is forgotten once a chain has almost surely accepted a few of the subchains' ends. */
static size_t warmup_steps(const fq_run *run, const guard *g) {
  if (run->settings.warmup != FQ_AUTO)
    return run->settings.warmup;
  double steps = fmin(2 + log(0.01) / log(fmin(fmax(run->rejection, 0.01), 0.9)), 50);
  return (size_t)steps * (g->cautious ? 3 : 1) * run->settings.replicas * run->settings.replicas;
}

static fdnnuq_status correct(fq_run *run, bool cautious, finding *found, double *accepted) {
  const fq_settings *settings = &run->settings;
  FQ_SCRATCH(scratch);
  FQ_EXPLORATION tuned = {0};
  FQ_TRY(fq_run_enter(run, FQ_STAGE_WARMUP));
  FQ_TRY(fq_explore(run, &run->given, 1, 300, &tuned));
  if (cautious && settings->replicas == 1)
    FQ_TRY(fq_explore(run, &run->given, (1 + fq_widening(run)) / 2, 300, &tuned));
  fq_sampler sampler = {.run = run,
                        .emulation = tuned.emulation,
                        .watch = watch,
                        .antithetic = fq_subchains_correlation(run) < 0};
  guard g = {&sampler, &scratch, cautious, .next_check = FIRST_CHECK};
  sampler.context = &g;
  fq_chain_plan plan = {fq_truth_target(&run->truth), settings->chains, settings->replicas,
                        .seed = settings->seed, .purpose = "correction"};
  FQ_TRY(fq_chains_create(&scratch, &plan, &sampler.chains));
  sampler.chains->step = (uint64_t)run->attempts++ << 40;
  FQ_TRY(set_moves(run, &g, &tuned, sampler.chains));
  FQ_TRY(start(run, &tuned.trace, sampler.chains));
  FQ_TRY(fq_lookahead_create(&scratch, &sampler));
  run->record.warmup = warmup_steps(run, &g);
  for (size_t step = 0; step < run->record.warmup; step++)
    FQ_TRY(fq_sampler_step(&sampler, sampler.chains));
  fq_chains_reset_counts(sampler.chains);
  bool halted;
  fdnnuq_status status = fq_sample_until_done(&sampler, 1, &halted);
  *found = status == FDNNUQ_OK && halted ? g.found : SOUND;
  *accepted = acceptance(sampler.chains);
  fq_run_stat(run, "surrogate_rejection", 1 - *accepted);
  if (*found == SOUND && g.found == LIGHT_TAILS)
    fq_run_note(run, FDNNUQ_VERDICT_TAILS,
                "The surrogate's tails are too light, and max_solves left no room to mend it.");
  return status;
}

static fdnnuq_status fall_back(fq_run *run, double accepted) {
  fq_run_note(run, FDNNUQ_VERDICT_FELL_BACK,
              "The solver accepted only %.0f%% of the surrogate's draws, so the true model was "
              "sampled directly.",
              100 * accepted);
  fq_handle_assign(&run->emulator, NULL);
  run->reference = run->modes.mixture;
  return fq_run_full(run);
}

/* With too few solves left to correct every draw, fewer draws have a Monte Carlo error, and
 * uncorrected ones a bias. This picks the smaller. */
static bool better_uncorrected(const fq_run *run) {
  double share = (double)fq_door_remaining(run->truth.door) / fq_sampling_cost(run, run->rejection);
  double ess = share * (double)run->settings.target_ess;
  return share < 1 && (ess < 20 || (run->settings.refine && run->rejection < 0.15) ||
                       2 * run->rejection < 1 / sqrt(ess));
}

fdnnuq_status fq_run_exact(fq_run *run) {
  FQ_TRY(fq_run_locate(run));
  FQ_TRY(fq_refine(run, 0.02, fq_min(fq_door_remaining(run->truth.door) / 2, 2000)));
  double projected = (double)fq_truth_spent(&run->truth) +
                     fq_sampling_cost(run, run->settings.refine ? run->rejection : 0);
  fq_run_stat(run, "projected_solves", round(projected));
  if (better_uncorrected(run)) {
    fq_run_note(
        run, 0,
        "Correcting every draw would take about %.0f solves, which max_solves does not allow.",
        projected);
    return fq_run_surrogate(run);
  }
  for (size_t retries = 0;; retries++) {
    bool cautious = retries > (run->settings.refine ? MOST_RETRIES : 0);
    finding found;
    double accepted;
    FQ_TRY(correct(run, cautious, &found, &accepted));
    if (found == SOUND)
      return FDNNUQ_OK;
    run->stage = FQ_STAGE_DISCARDED;
    if (cautious ||
        (accepted < 0.1 && (retries > 0 || !run->settings.refine || run->rejection > 0.8)))
      return fall_back(run, accepted);
    if (run->settings.refine) {
      FQ_TRY(fq_run_retrain(run));
      FQ_TRY(fq_refine(run, 0.02, fq_min(fq_door_remaining(run->truth.door) / 2, 2000)));
    }
  }
}
