/* Refinement: solve where a widened emulator's posterior lies, score the emulator on those solves,
 * and only then train on them. */
#include "infer/run.h"

#include "base/text.h"
#include "mcmc/tiles.h"
#include "numerics/linalg.h"
#include <math.h>

enum { MOST_ROUNDS = 40, PATIENCE = 3, MOST_WIDTH = 48 };

double fq_sampling_cost(const fq_run *run, double rejection) {
  const fq_settings *settings = &run->settings;
  double correlation = rejection + (1 - rejection) * fq_subchains_correlation(run);
  double steps =
      settings->draws == FQ_AUTO
          ? 1.15 * (double)settings->target_ess * (1 + correlation) / fmax(1 - correlation, 1e-3)
          : (double)(settings->draws * settings->chains) *
                (settings->thin == FQ_AUTO ? 1 : (double)settings->thin);
  return steps * (double)settings->replicas;
}

fdnnuq_status fq_run_train(fq_run *run, fq_purpose purpose, fq_emulator **out) {
  bool afresh = purpose == FQ_TRAIN_RIVAL;
  bool forecasting = purpose == FQ_TRAIN_FORECASTER;
  /* What an audit trains stands in for the truth. */
  double margin = run->stage == FQ_STAGE_AUDIT || forecasting ? 64 : 8;
  fq_training training = {
      .truth = &run->truth,
      .modes = &run->modes,
      .reference = run->reference,
      .base = run->base,
      .base_runs = &run->base_runs,
      .previous = run->emulator,
      .afresh = afresh,
      .shape = run->shape,
      .tolerance = run->uncorrected ? run->settings.tolerance / margin : 0.015,
      .final = run->uncorrected,
      .forecasting = forecasting,
      .struggling = run->rejection > (run->uncorrected ? run->settings.tolerance : 0.3),
      .seed = run->settings.seed + run->rounds + (afresh ? run->explorations << 8 : 0),
      .pool = run->pool,
      .progress = &run->progress};
  return fq_emulator_train(out, &training);
}

fdnnuq_status fq_run_retrain(fq_run *run) {
  FQ_OWNED fq_emulator *next = NULL;
  FQ_TRY(fq_run_train(run, FQ_TRAIN_SUCCESSOR, &next));
  fq_handle_assign(&run->emulator, next);
  return FDNNUQ_OK;
}

/* A round's points. Each stands for exp(log_share) states of the trace. */
typedef struct {
  size_t count;
  double *z, *emulated, *log_share, *misfit;
} design;

static void add_point(design *points, const fq_trace *trace, size_t dim, size_t state,
                      double log_share) {
  fq_copy(dim, trace->z + state * dim, points->z + points->count * dim);
  points->emulated[points->count] = trace->misfit[state];
  points->log_share[points->count++] = log_share;
}

/* Lowers each state's squared distance to the points so far, in units of its cell's spread. */
static void note_point(const fq_run *run, const fq_trace *trace, const size_t *cell,
                       const double *z, double *gaps) {
  size_t dim = run->problem->prior->dim;
  for (size_t i = 0; i < trace->count; i++) {
    fq_gaussian frame = run->reference.parts[cell[i]];
    frame.mean = z;
    gaps[i] = fmin(gaps[i], fq_gaussian_distance(&frame, trace->z + i * dim));
  }
}

/* Random draws seldom reach the tails, which is where an emulator goes wrong. So with few
 * parameters the rest of a round is the states farthest from all earlier points. */
static fdnnuq_status add_far_points(fq_arena *arena, const fq_run *run, const fq_trace *trace,
                                    const size_t *cell, size_t count, design *points) {
  enum { MOST_COMPARED = 300 };
  size_t dim = run->problem->prior->dim;
  double *gaps = fq_vector(arena, trace->count);
  FQ_TRY(fq_arena_status(arena));
  fq_fill(trace->count, INFINITY, gaps);
  for (size_t i = run->truth.count, seen = 0; i-- > 0 && seen < MOST_COMPARED;)
    if (run->truth.archive[i].designed && ++seen)
      note_point(run, trace, cell, run->truth.archive[i].z, gaps);
  for (size_t k = 0; k < count; k++) {
    size_t farthest = 0;
    for (size_t i = 0; k == points->count && i < trace->count; i++)
      farthest = gaps[i] > gaps[farthest] ? i : farthest;
    if (k == points->count)
      add_point(points, trace, dim, farthest, 0);
    note_point(run, trace, cell, points->z + k * dim, gaps);
  }
  return FDNNUQ_OK;
}

/* Takes random states from each cell, and from a light one more than its due. */
static fdnnuq_status plan_design(fq_arena *arena, const fq_run *run, const fq_trace *trace,
                                 size_t count, design *out) {
  size_t dim = run->problem->prior->dim;
  size_t cells = run->reference.count;
  size_t *cell = FQ_NEW(arena, size_t, trace->count);
  size_t *inside = FQ_NEW(arena, size_t, cells);
  double *share = fq_vector(arena, cells);
  *out = (design){0, fq_matrix(arena, count, dim), fq_vector(arena, count), fq_vector(arena, count),
                  fq_vector(arena, count)};
  FQ_TRY(fq_arena_status(arena));
  fq_mixture_cells(&run->reference, trace->count, trace->z, cell);
  for (size_t i = 0; i < trace->count; i++)
    inside[cell[i]]++;
  double total = 0;
  for (size_t k = 0; k < cells; k++)
    total += share[k] = sqrt((double)inside[k]);
  double due = 0;
  size_t drawn = dim <= FQ_MOST_TILED_DIM ? count - count * 3 / 10 : count;
  fdnnuq_random random = fq_random_stream(run->settings.seed, "design", run->rounds);
  for (size_t k = 0; k < cells; k++) {
    due += share[k] / total * (double)drawn;
    size_t wanted = fq_min(fq_min((size_t)(due + 0.5), drawn) - out->count, inside[k]);
    for (size_t i = 0, unseen = inside[k], left = wanted; left > 0; i++) {
      if (cell[i] != k || fq_random_below(&random, unseen--) >= left)
        continue;
      add_point(out, trace, dim, i, log((double)inside[k] / (double)wanted));
      left--;
    }
  }
  return drawn < count ? add_far_points(arena, run, trace, cell, count, out) : FDNNUQ_OK;
}

/* Importance weights, summing to 1, towards the posterior with this misfit. */
static void weigh(const design *points, double power, const double *misfit, double *weights) {
  double total = -INFINITY;
  for (size_t i = 0; i < points->count; i++)
    total = fq_log_add(total,
                       weights[i] = points->log_share[i] + power * points->emulated[i] - misfit[i]);
  for (size_t i = 0; i < points->count; i++)
    weights[i] = isfinite(total) ? exp(weights[i] - total) : 0;
}

typedef struct {
  double rejection; /* of the emulator's draws by the truth */
  double hidden; /* the true mass at points to which the emulator gives under a third of theirs */
} score;

static fdnnuq_status score_design(fq_arena *arena, const design *points, double power, score *out) {
  size_t count = points->count;
  double *truth = fq_vector(arena, count);
  double *emulated = fq_vector(arena, count);
  FQ_TRY(fq_arena_status(arena));
  weigh(points, power, points->misfit, truth);
  weigh(points, power, points->emulated, emulated);
  double accepted = 0;
  double pairs = 0;
  *out = (score){0};
  for (size_t i = 0; i < count; i++) {
    out->hidden += truth[i] > 3 * emulated[i] ? truth[i] : 0;
    for (size_t j = 0; j < count; j++) {
      accepted += i == j ? 0 : fmin(truth[i] * emulated[j], truth[j] * emulated[i]);
      pairs += i == j ? 0 : truth[i] * emulated[j];
    }
  }
  out->rejection = pairs > 0 ? 1 - accepted / pairs : 1;
  return FDNNUQ_OK;
}

static fdnnuq_status run_round(fq_run *run, size_t batch, score *out) {
  FQ_SCRATCH(scratch);
  FQ_EXPLORATION explored = {0};
  double power = fq_widening(run);
  if (run->rounds > 0)
    FQ_TRY(fq_explore(run, &run->own, 1, 100, &explored));
  FQ_TRY(fq_explore(run, &run->own, power,
                    fmax(run->problem->prior->dim <= FQ_MOST_TILED_DIM ? 200 : 60, (double)batch),
                    &explored));
  design points;
  FQ_TRY(plan_design(&scratch, run, &explored.trace, batch, &points));
  /* Failures by chance only slow corrected chains, but would be taken for an uncorrected error. */
  FQ_TRY(run->uncorrected
             ? fq_truth_solve_nearby_and_keep(&run->truth, points.count, points.z, points.misfit)
             : fq_truth_solve_and_keep(&run->truth, points.count, points.z, points.misfit, true));
  run->rounds++;
  return score_design(&scratch, &points, power, out);
}

static size_t count_designed(const fq_run *run) {
  size_t designed = 0;
  for (size_t i = 0; i < run->truth.count; i++)
    designed += run->truth.archive[i].designed;
  return designed;
}

/* Rounds grow with the training set, since a few more rows would change little. They are
 * multiples of 16, which leave no worker idle on most machines. */
static size_t batch_size(const fq_run *run) {
  size_t first = fq_min(16 + 2 * run->problem->prior->n_model, 64) * (run->modes.count + 1) / 2;
  size_t designed = count_designed(run);
  size_t wanted = fq_max(first, fq_min(designed / 3, 400));
  return run->settings.batch != FQ_AUTO ? run->settings.batch : (wanted + 8) / 16 * 16;
}

static fdnnuq_status make_first(fq_run *run) {
  run->rejection = 0.5;
  if (!run->settings.refine)
    return fq_emulator_from_model(&run->emulator, run->problem, &run->modes, run->base, false);
  FQ_TRY(fq_run_retrain(run));
  /* Earlier solves near the modes may be all that the network needs. */
  bool has_runs = run->problem->n_runs + fq_door_stored_count(run->truth.door) > 0;
  return has_runs ? fq_run_retrain(run) : FDNNUQ_OK;
}

fdnnuq_status fq_refine(fq_run *run, double goal, size_t reserve) {
  FQ_TRY(fq_run_enter(run, FQ_STAGE_REFINE));
  if (!run->emulator)
    FQ_TRY(make_first(run));
  double best = INFINITY;
  double least_error = INFINITY;
  bool began_badly = false;
  size_t passes = 0;
  bool wanted =
      run->settings.refine && !(run->uncorrected && run->n_audit == 0 && run->rejection < goal);
  for (size_t round = 0, idle = 0; wanted && round < MOST_ROUNDS; round++) {
    size_t remaining = fq_door_remaining(run->truth.door);
    size_t batch = fq_min(batch_size(run), remaining - fq_min(reserve, remaining));
    if (batch < 4)
      break;
    score now;
    FQ_TRY(run_round(run, batch, &now));
    run->rejection = now.rejection;
    FQ_TRY(fq_run_retrain(run));
    /* Progress shows in the odds of rejection, or, while those are long, in the held-out error. */
    double odds = (now.rejection + now.hidden / 4) / (1.02 - now.rejection);
    double error = run->emulator->experts->error;
    idle = odds < 0.8 * best || (now.rejection > 0.3 && error < 0.92 * least_error) ? 0 : idle + 1;
    best = fmin(best, odds);
    least_error = fmin(least_error, error);
    if (idle > 0 && run->shape.width < MOST_WIDTH &&
        batch >= 3 * run->shape.width * run->modes.count / 2)
      run->shape.width = fq_min(run->shape.width / 8 * 8 + 8, MOST_WIDTH);
    fq_format(run->progress.note, sizeof run->progress.note,
              "round %zu: %.0f%% accepted, so about %.0f solves in all", run->rounds,
              100 * (1 - now.rejection),
              (double)fq_truth_spent(&run->truth) +
                  (run->uncorrected ? (double)reserve : fq_sampling_cost(run, now.rejection)));
    /* Going by 1,000 effective draws, whatever the target, lets a longer run continue this one. A
     * round that adds a third to the rows takes perhaps a quarter off the rejections. */
    double saving = 2300 * now.rejection / fmax(1 - now.rejection, 0.01) / 4;
    bool pays = run->uncorrected || saving > (double)batch_size(run);
    /* Errors that are merely scattered hide some mass too, in step with the rejections. */
    bool good =
        now.hidden < 0.005 + now.rejection * now.rejection && (now.rejection < goal || !pays);
    /* A few points can miss a tail, so an emulator that began badly must pass twice running. */
    began_badly |= now.rejection > 0.2;
    passes = good ? passes + 1 : 0;
    good = passes > (began_badly && !run->uncorrected && batch < 60);
    /* Scores are noisy, so stalling is believed only once refinement has cost what it might save.
     */
    bool tried = (double)count_designed(run) > fmin(saving, 1000) || now.rejection > 0.93;
    bool full = count_designed(run) > FQ_MOST_ROWS * run->modes.count;
    if (good || full || (tried && idle >= PATIENCE + (batch < 60 ? 3 : 0)))
      break;
  }
  fq_run_stat(run, "rounds", (double)run->rounds);
  return FDNNUQ_OK;
}
