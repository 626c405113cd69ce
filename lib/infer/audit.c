/* method=surrogate: the emulator's own posterior, and an audit that bounds its error. */
#include "infer/run.h"

#include "mcmc/bridge.h"
#include "numerics/linalg.h"
#include "numerics/special.h"
#include <math.h>

enum { LEVELS = 3, MOST_AUDITS = 3, LEAST_POINTS = 6 };

/* Errors sit in the tails, so some points come from widened posteriors. The last share comes from
 * the modes that the search found, in case the emulator has lost one, or part of one. */
static const double shares[LEVELS + 1] = {2.0 / 3, 1.0 / 8, 1.0 / 8, 1.0 / 12};

/* The chance that each audit in turn understates the error. Together they have 5%. */
static const double risks[MOST_AUDITS] = {0.04, 0.007, 0.003};

/* Draws at three powers of the emulator's likelihood, and the mixture that they are drawn from. */
typedef struct {
  fq_exploration levels[LEVELS];
  double powers[LEVELS], log_masses[LEVELS]; /* relative to the first */
  fq_mixture modes;
  double log_mass; /* of the first, in the units of `modes` */
  uint64_t seed;
} ladder;

static void free_ladder(ladder *l) {
  for (size_t k = 0; k < LEVELS; k++)
    fq_exploration_free(&l->levels[k]);
}

static fdnnuq_status weigh_modes(const fq_run *run, ladder *l) {
  enum { DRAWS = 500 };
  fq_exploration *plain = l->levels;
  size_t dim = plain->chains->dim;
  size_t count = plain->trace.count;
  double *weights = fq_vector(&plain->arena, run->modes.count);
  double *values = fq_vector(&plain->arena, count + DRAWS);
  double *z = fq_vector(&plain->arena, dim);
  FQ_TRY(fq_arena_status(&plain->arena));
  fq_fill(run->modes.count, 1 / (double)run->modes.count, weights);
  l->modes = (fq_mixture){run->modes.count, run->modes.mixture.parts, weights};
  l->seed = run->settings.seed;
  fdnnuq_random random = fq_random_stream(l->seed, "audit bridge", run->explorations);
  for (size_t i = 0; i < count; i++)
    values[i] = fq_mixture_log_ratio(&l->modes, plain->trace.z + i * dim, plain->trace.misfit[i]);
  for (size_t i = count; i < count + DRAWS; i++) {
    fq_mixture_draw(&l->modes, 1, &random, z);
    FQ_TRY(fq_emulate(plain->emulation, 1, z, values + i));
    values[i] = fq_mixture_log_ratio(&l->modes, z, values[i]);
  }
  l->log_mass = fq_bridge(&(fq_log_ratios){count, values, plain->trace.least_ess},
                          &(fq_log_ratios){DRAWS, values + count, DRAWS}, NULL);
  return FDNNUQ_OK;
}

static fdnnuq_status climb(fq_run *run, double points, ladder *l) {
  FQ_SCRATCH(scratch);
  for (size_t k = 0; k < LEVELS; k++) {
    l->powers[k] = k ? pow(fq_widening(run), (double)k) : 1;
    FQ_TRY(
        fq_explore(run, &run->own, l->powers[k], fmax(300, 2 * points * shares[k]), &l->levels[k]));
    fq_log_ratios sides[2];
    for (size_t side = 0; k > 0 && side < 2; side++) {
      const fq_trace *trace = &l->levels[k - side].trace;
      double *values = fq_clone(&scratch, trace->count, trace->misfit);
      FQ_TRY(fq_arena_status(&scratch));
      fq_scale(trace->count, l->powers[k - 1] - l->powers[k], values);
      sides[side] = (fq_log_ratios){trace->count, values, trace->least_ess};
    }
    l->log_masses[k] = k ? l->log_masses[k - 1] + fq_bridge(&sides[0], &sides[1], NULL) : 0;
  }
  return weigh_modes(run, l);
}

typedef struct {
  size_t count, plain;
  double *z, *emulated, *other; /* the points, their misfits, and those to compare with */
  double *excess;
  double distance, error;        /* in total variation */
  double log_ratio, ratio_error; /* of the other's evidence to the emulator's */
} comparison;

static fdnnuq_status pick_points(fq_arena *arena, const ladder *l, size_t count, comparison *out) {
  size_t dim = l->levels->chains->dim;
  *out = (comparison){.z = fq_matrix(arena, count, dim),
                      .emulated = fq_vector(arena, count),
                      .other = fq_vector(arena, count),
                      .excess = fq_vector(arena, count)};
  FQ_TRY(fq_arena_status(arena));
  fdnnuq_random random = fq_random_stream(l->seed, "audit", l->levels->chains->step);
  for (out->count = 0; out->count < (size_t)(shares[LEVELS] * (double)count); out->count++)
    fq_mixture_draw(&l->modes, 1, &random, out->z + out->count * dim);
  FQ_TRY(fq_emulate(l->levels->emulation, out->count, out->z, out->emulated));
  for (size_t k = LEVELS; k-- > 0;) {
    const fq_trace *trace = &l->levels[k].trace;
    size_t chains = l->levels[k].chains->plan.chains;
    size_t length = trace->count / chains;
    size_t taken = out->plain = k ? (size_t)(shares[k] * (double)count) : count - out->count;
    for (size_t i = 0; i < taken; i++, out->count++) {
      size_t state = (2 * i + 1) * length / (2 * taken) * chains + i % chains;
      fq_copy(dim, trace->z + state * dim, out->z + out->count * dim);
      out->emulated[out->count] = trace->misfit[state];
    }
  }
  return FDNNUQ_OK;
}

/* With u and v the two posteriors' densities over the mixture's, each scaled to mean 1, the
 * distance is the mean of |u - v| / 2. */
static fdnnuq_status compare(fq_arena *arena, const ladder *l, comparison *c) {
  double n = (double)c->count;
  size_t dim = l->levels->chains->dim;
  double *v = fq_vector(arena, c->count);
  FQ_TRY(fq_arena_status(arena));
  double total_u = -INFINITY;
  double total_v = -INFINITY;
  for (size_t i = 0; i < c->count; i++) {
    double mixture =
        log(shares[LEVELS]) + l->log_mass - fq_mixture_log_ratio(&l->modes, c->z + i * dim, 0);
    for (size_t k = 0; k < LEVELS; k++)
      mixture =
          fq_log_add(mixture, log(shares[k]) - l->powers[k] * c->emulated[i] - l->log_masses[k]);
    total_u = fq_log_add(total_u, c->excess[i] = -c->other[i] - mixture);
    total_v = fq_log_add(total_v, v[i] = -c->emulated[i] - mixture);
  }
  c->distance = 0;
  for (size_t i = 0; i < c->count; i++) {
    c->excess[i] =
        n * ((isfinite(total_u) ? exp(c->excess[i] - total_u) : 0) - exp(v[i] - total_v));
    c->distance += fabs(c->excess[i]) / (2 * n);
  }
  double squares = fq_dot(c->count, c->excess, c->excess) / n;
  c->error = sqrt(fmax(squares / 4 - c->distance * c->distance, 0) / (n - 1));
  c->distance = isfinite(total_u) ? c->distance : 1;
  c->log_ratio = total_u - total_v;
  c->ratio_error = sqrt(squares / n);
  return FDNNUQ_OK;
}

static fdnnuq_status compare_emulators(fq_run *run, fq_arena *arena, const ladder *l,
                                       const fq_emulator *other, comparison *c) {
  fq_emulation *emulation;
  FQ_TRY(pick_points(arena, l, other->base ? 600 : 3000, c));
  FQ_TRY(fq_emulation_create(arena, other, &run->base_runs, &emulation));
  FQ_TRY(fq_emulate(emulation, c->count, c->z, c->other));
  return compare(arena, l, c);
}

static fdnnuq_status keep_corrections(fq_run *run, const comparison *c) {
  const fdnnuq_prior *prior = run->problem->prior;
  run->audit_x = fq_matrix(&run->arena, c->count, prior->dim);
  run->audit_excess = fq_clone(&run->arena, c->count, c->excess);
  FQ_TRY(fq_arena_status(&run->arena));
  for (size_t i = 0; i < c->count; i++)
    fq_prior_map(prior, c->z + i * prior->dim, run->audit_x + i * prior->dim);
  run->n_audit = c->count;
  run->audit_log_ratio = c->log_ratio;
  run->audit_error = c->ratio_error;
  return FDNNUQ_OK;
}

/* A region of mass p escapes n plain draws with probability (1 - p)^n. */
static size_t points_needed(double tolerance, double risk) {
  return (size_t)ceil((floor(log(risk) / log1p(-tolerance)) + 1) / shares[0]);
}

/* Failing an audit is a costly way to learn that a network has invented mass between or beyond its
 * rows. A second one, trained afresh, invents other mass. If the two disagree, this solves at a few
 * of the points where they do, and says so. */
static fdnnuq_status settle_disputes(fq_run *run, const ladder *l, size_t reserve, bool *found) {
  enum { POINTS = 5 };
  size_t dim = run->problem->prior->dim;
  FQ_SCRATCH(scratch);
  FQ_OWNED fq_emulator *rival = NULL;
  double *z = fq_matrix(&scratch, POINTS, dim);
  comparison c;
  FQ_TRY(fq_run_train(run, FQ_TRAIN_RIVAL, &rival));
  FQ_TRY(compare_emulators(run, &scratch, l, rival, &c));
  *found = c.distance > run->settings.tolerance / 4 &&
           fq_door_remaining(run->truth.door) >= reserve + POINTS;
  for (size_t i = 0; i < c.count; i++)
    c.excess[i] = fabs(c.excess[i]);
  for (size_t k = 0; k < POINTS; k++)
    fq_copy(dim, c.z + fq_pick(c.count, c.excess, ((double)k + 0.5) / POINTS) * dim, z + k * dim);
  double misfit[POINTS];
  return fq_truth_solve_nearby_and_keep(&run->truth, *found ? POINTS : 0, z, misfit);
}

static fdnnuq_status audit(fq_run *run, size_t count, double risk, double *bound) {
  FQ_SCRATCH(scratch);
  ladder l __attribute__((cleanup(free_ladder))) = {0};
  comparison c;
  FQ_TRY(climb(run, (double)count, &l));
  for (int pass = 0; pass < 5 && run->settings.refine && run->problem->prior->n_model <= 6;
       pass++) {
    bool found;
    FQ_TRY(settle_disputes(run, &l, count, &found));
    if (!found)
      break;
    FQ_TRY(fq_run_retrain(run));
    FQ_TRY(climb(run, (double)count, &l));
  }
  FQ_TRY(fq_run_enter(run, FQ_STAGE_AUDIT));
  FQ_TRY(pick_points(&scratch, &l, count, &c));
  FQ_TRY(fq_truth_solve_nearby_and_keep(&run->truth, count, c.z, c.other));
  if (run->truth.erratic)
    FQ_TRY(fq_emulate(l.levels->emulation, count, c.z, c.emulated));
  FQ_TRY(compare(&scratch, &l, &c));
  FQ_TRY(keep_corrections(run, &c));
  /* Trained on these solves, a network spreads what they show over the gaps between them, where a
   * mean of a few weights sees nothing. */
  fq_handle_assign(&run->predictor, NULL);
  FQ_TRY(fq_run_train(run, FQ_TRAIN_SUCCESSOR, &run->predictor));
  comparison shift;
  FQ_TRY(compare_emulators(run, &scratch, &l, run->predictor, &shift));
  double margin = (0.25 - fq_normal_quantile(risk)) * c.error;
  double seen = fmax(c.distance + margin, 1.5 * shift.distance) + 0.5 / (double)count;
  *bound = fmin(fmax(seen, 1 - pow(risk, 1 / (double)c.plain)), 1);
  return FDNNUQ_OK;
}

static fdnnuq_status refine_and_audit(fq_run *run, double *bound) {
  double tolerance = run->settings.tolerance;
  *bound = 1;
  for (size_t k = 0; k < MOST_AUDITS; k++) {
    size_t needed = points_needed(tolerance, risks[k]);
    size_t remaining = fq_door_remaining(run->truth.door);
    FQ_TRY(fq_refine(run, tolerance / 2, remaining >= needed ? needed : remaining / 2));
    size_t count = fq_min(needed, fq_door_remaining(run->truth.door));
    if (count < LEAST_POINTS)
      return FDNNUQ_OK;
    FQ_TRY(audit(run, count, risks[k], bound));
    bool hopeless =
        !run->settings.refine || fmin(k > 0 ? *bound : run->rejection, *bound) > 4 * tolerance;
    if (*bound <= tolerance || hopeless || k + 1 == MOST_AUDITS ||
        fq_door_remaining(run->truth.door) < points_needed(tolerance, risks[k + 1]))
      break;
    fq_handle_assign(&run->emulator, run->predictor);
  }
  return FDNNUQ_OK;
}

fdnnuq_status fq_sample_emulator(fq_run *run) {
  const fq_settings *settings = &run->settings;
  FQ_EXPLORATION tuned = {0};
  FQ_TRY(fq_run_enter(run, FQ_STAGE_WARMUP));
  /* A long run repays finer tuning. */
  size_t wanted =
      settings->draws == FQ_AUTO ? settings->target_ess : settings->draws * settings->chains;
  double ess = settings->warmup == FQ_AUTO ? fmin(fmax((double)wanted / 100, 300), 2000) : 30;
  FQ_TRY(fq_explore(run, &run->given, 1, ess, &tuned));
  fq_sampler sampler = {.run = run, .emulation = tuned.emulation};
  if (run->predictor && run->settings.refine)
    FQ_TRY(fq_emulation_create(&tuned.arena, run->predictor, &run->base_runs, &sampler.emulation));
  /* An emulator that favoured the unfitted outputs would give a worse posterior, so they have one
   * of their own. */
  FQ_OWNED fq_emulator *forecaster = NULL;
  if (run->predictor && run->settings.refine &&
      fq_fitted_count(run->problem) < run->problem->model->n_out) {
    FQ_TRY(fq_run_train(run, FQ_TRAIN_FORECASTER, &forecaster));
    FQ_TRY(fq_emulation_create(&tuned.arena, forecaster, &run->base_runs, &sampler.forecast));
  }
  FQ_TRY(fq_run_chains(run, &run->given, &tuned.arena, fq_emulation_target(tuned.emulation),
                       settings->chains, settings->replicas, "surrogate", &sampler.chains));
  fq_chains *chains = sampler.chains;
  fq_chains_copy_tuning(chains, tuned.chains);
  size_t shared = settings->chains >= FQ_MANY_CHAINS ? FQ_SUPERCHAINS * settings->replicas
                                                     : tuned.chains->walkers;
  for (size_t i = 0; i < chains->walkers; i++)
    fq_copy(chains->dim, tuned.chains->z + i % shared * chains->dim, chains->z + i * chains->dim);
  FQ_TRY(fq_chains_place(chains, true));
  /* With a fixed number of draws, each is one step, as in a plain MCMC run. */
  size_t thin = settings->draws == FQ_AUTO ? (size_t)fmin(ceil(tuned.trace.tau / 2), 2000) : 1;
  run->record.warmup =
      settings->warmup == FQ_AUTO ? (size_t)fmin(5 * tuned.trace.tau, 1e4) : settings->warmup;
  for (size_t step = 0; step < run->record.warmup; step++)
    FQ_TRY(fq_sampler_step(&sampler, chains));
  bool halted;
  return fq_sample_until_done(&sampler, thin, &halted);
}

fdnnuq_status fq_run_surrogate(fq_run *run) {
  double tolerance = run->settings.tolerance;
  run->uncorrected = true;
  if (run->modes.count == 0)
    FQ_TRY(fq_run_locate(run));
  else if (run->settings.refine)
    FQ_TRY(fq_run_retrain(run));
  double bound;
  FQ_TRY(refine_and_audit(run, &bound));
  fq_run_stat(run, "surrogate_error", bound);
  fq_run_note(run, FDNNUQ_VERDICT_APPROXIMATE,
              "These are the surrogate's draws, not corrected by the solver.");
  if (bound <= tolerance)
    fq_run_note(run, 0,
                "An audit on %zu fresh solves bounds their total-variation error by %.3f, with "
                "95%% confidence.",
                run->n_audit, bound);
  else
    fq_run_note(run, FDNNUQ_VERDICT_AUDIT,
                "The audit, on %zu fresh solves, bounds their total-variation error only by %.3f, "
                "and the tolerance is %g.",
                run->n_audit, bound, tolerance);
  if (bound > tolerance && fq_door_remaining(run->truth.door) < points_needed(tolerance, risks[1]))
    fq_run_note(run, FDNNUQ_VERDICT_BUDGET, "max_solves allowed no more refinement.");
  return fq_sample_emulator(run);
}
