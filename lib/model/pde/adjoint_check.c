/* A model's adjoint against central differences of v'y, for random v.
 *
 * No one step suits every solver: rounding spoils short ones, and curvature long ones. So an input
 * whose adjoint disagrees is differenced on a ladder of steps. The rung that agrees best with its
 * neighbours is the estimate, and their spread is its uncertainty. */
#include "base/options.h"
#include "base/random.h"
#include "base/text.h"
#include "model/model.h"
#include "numerics/linalg.h"
#include <fdnnuq/pde.h>
#include <math.h>

typedef struct {
  size_t seed;
  double tolerance;
} settings;

static const fq_option rows[] = {
    FQ_SEED_OPTION(settings),
    FQ_OPTION(settings, tolerance, FQ_REAL, "1e-5", "(0, 1)",
              "Relative discrepancy allowed beyond the differences' own uncertainty."),
};
FQ_OPTION_TABLE(fq_adjoint_check_options, "fdnnuq_model_check_adjoint", rows);

/* Rung WIDEST is a step of 0.27 times the input's scale. Longer ones are a last resort. */
enum { RUNGS = 40, WIDEST = 23, FIRST = WIDEST - 7, MOST_NAMED = 5 };
/* Not a whole number, or a solver that prints few digits would give equal differences. */
static const double RATIO = 3.7;
static const double USABLE_SPREAD = 0.03, SPREADS_ALLOWED = 3;

/* One v weighs the outputs alike. The other weighs each by its own size, to see the small ones. */
enum { PROBES = 2 };

typedef struct {
  fdnnuq_model *model;
  double tolerance;
  double *x, *y, *ahead, *behind;
  double *weights[PROBES], *adjoints[PROBES];
} checker;

/* `size` is the root sum of squares of the slope's terms, which does not vanish by cancellation.
 * It is 0 if no output moved, and NaN if the rung was not tried or a solve failed. */
typedef struct {
  double slope, size;
} difference;

typedef enum { UNDECIDED, RIGHT, WRONG } verdict;

typedef struct {
  verdict verdict;
  double error, slope, adjoint;
} finding;

typedef struct {
  size_t input;
  double scale;
  difference rungs[PROBES][RUNGS];
  finding findings[PROBES];
} ladder;

static double step_at(const ladder *steps, int rung) {
  return steps->scale * pow(RATIO, rung - WIDEST - 1);
}

static difference differentiate(const checker *check, const double *weights, double width) {
  double slope = 0, squares = 0;
  for (size_t i = 0; i < check->model->n_out; i++) {
    double up = weights[i] * (check->ahead[i] - check->y[i]) / width;
    double down = weights[i] * (check->y[i] - check->behind[i]) / width;
    slope += up + down;
    squares += 2 * (up * up + down * down);
  }
  return (difference){slope, sqrt(squares)};
}

static fdnnuq_status solve_at(const checker *check, size_t input, double value, double *y) {
  double centre = check->x[input];
  check->x[input] = value;
  fdnnuq_status status =
      isfinite(value) ? fdnnuq_model_eval(check->model, check->x, y) : FDNNUQ_NO_SOLUTION;
  check->x[input] = centre;
  return status;
}

/* Rounding can make one rung agree by accident, so a neighbour must come close too. */
static bool is_confirmed(const difference *rungs, int rung, double tolerance) {
  double allowed = RATIO * RATIO * tolerance * rungs[rung].size;
  return (rung > 0 && fabs(rungs[rung].slope - rungs[rung - 1].slope) <= allowed) ||
         (rung + 1 < RUNGS && fabs(rungs[rung].slope - rungs[rung + 1].slope) <= allowed);
}

/* Takes the differences at one rung. Agreement to the tolerance settles a probe. */
static fdnnuq_status climb(const checker *check, ladder *steps, int rung) {
  double centre = check->x[steps->input], step = step_at(steps, rung);
  fdnnuq_status status = solve_at(check, steps->input, centre + step, check->ahead);
  if (status == FDNNUQ_OK)
    status = solve_at(check, steps->input, centre - step, check->behind);
  if (status != FDNNUQ_OK)
    return status == FDNNUQ_NO_SOLUTION ? FDNNUQ_OK : status;
  for (int probe = 0; probe < PROBES; probe++) {
    difference got = differentiate(check, check->weights[probe], (centre + step) - (centre - step));
    finding *found = &steps->findings[probe];
    double error = fabs(got.slope - found->adjoint) / got.size;
    steps->rungs[probe][rung] = got;
    if (error <= check->tolerance && is_confirmed(steps->rungs[probe], rung, check->tolerance))
      *found = (finding){RIGHT, error, got.slope, found->adjoint};
  }
  return FDNNUQ_OK;
}

/* The rung above shows the curvature. Each rung below has RATIO times more rounding error than the
 * last, so every one of them measures it, and they are unlikely all to be lucky. */
static double spread_at(const difference *rungs, int rung) {
  double spread = fabs(rungs[rung].slope - rungs[rung + 1].slope);
  for (int below = rung - 1; below >= 0; below--)
    spread =
        fmax(spread, fabs(rungs[rung].slope - rungs[below].slope) / pow(RATIO, rung - 1 - below));
  return spread / rungs[rung].size;
}

static void judge_by_steadiest(const checker *check, const difference *rungs, finding *found) {
  double least = USABLE_SPREAD;
  for (int rung = 1; rung + 1 < RUNGS; rung++) {
    difference here = rungs[rung];
    double spread = spread_at(rungs, rung);
    if (rungs[rung - 1].size > 0 && rungs[rung + 1].size > 0 && spread < least) {
      least = spread;
      found->slope = here.slope;
      found->error = fabs(here.slope - found->adjoint) / here.size;
      found->verdict = found->error > check->tolerance + SPREADS_ALLOWED * spread ? WRONG : RIGHT;
    }
  }
}

/* If no step moves any output, the adjoint must predict no visible change at the longest. */
static void judge_if_idle(const checker *check, const ladder *steps, int probe, finding *found) {
  double longest = 0, level = 0;
  for (int rung = 0; rung < RUNGS; rung++) {
    if (steps->rungs[probe][rung].size > 0)
      return;
    if (steps->rungs[probe][rung].size == 0)
      longest = step_at(steps, rung);
  }
  for (size_t i = 0; i < check->model->n_out; i++)
    level += fabs(check->weights[probe][i] * check->y[i]);
  bool wrong = fabs(found->adjoint) * longest > check->tolerance * level;
  if (longest > 0)
    *found = (finding){wrong ? WRONG : RIGHT, wrong, 0, found->adjoint};
}

static int count(const ladder *steps, verdict wanted) {
  return (steps->findings[0].verdict == wanted) + (steps->findings[1].verdict == wanted);
}

static void judge(const checker *check, ladder *steps) {
  for (int probe = 0; probe < PROBES; probe++)
    if (steps->findings[probe].verdict == UNDECIDED)
      judge_by_steadiest(check, steps->rungs[probe], &steps->findings[probe]);
}

/* Not once a solve has failed, nor if the adjoint agrees that the input does nothing. */
static bool needs_longer_steps(const ladder *steps, int longest) {
  double size = steps->rungs[0][longest].size;
  return count(steps, UNDECIDED) == PROBES &&
         (size > 0 || (size == 0 && steps->findings[0].adjoint != 0));
}

static fdnnuq_status examine(const checker *check, size_t input, double scale, finding *result) {
  ladder steps = {.input = input, .scale = scale};
  for (int probe = 0; probe < PROBES; probe++) {
    steps.findings[probe] = (finding){UNDECIDED, NAN, NAN, check->adjoints[probe][input]};
    for (int rung = 0; rung < RUNGS; rung++)
      steps.rungs[probe][rung] = (difference){NAN, NAN};
  }
  for (int rung = FIRST; rung <= WIDEST && count(&steps, UNDECIDED); rung++)
    FQ_TRY(climb(check, &steps, rung));
  for (int rung = FIRST - 1; rung >= 0 && count(&steps, UNDECIDED); rung--) {
    FQ_TRY(climb(check, &steps, rung));
    if (steps.rungs[0][rung].size == 0)
      break;
  }
  judge(check, &steps);
  for (int rung = WIDEST + 1; rung < RUNGS && needs_longer_steps(&steps, rung - 1); rung++) {
    FQ_TRY(climb(check, &steps, rung));
    judge(check, &steps);
  }
  for (int probe = 0; probe < PROBES; probe++)
    judge_if_idle(check, &steps, probe, &steps.findings[probe]);
  *result = steps.findings[steps.findings[1].verdict > steps.findings[0].verdict];
  return FDNNUQ_OK;
}

static double scale_of(const double *x, const double *scale, size_t input) {
  if (scale)
    return scale[input];
  return x[input] != 0 ? fabs(x[input]) : 1;
}

/* An output's size is taken both at x and nearby, since at x it may happen to be 0. */
static fdnnuq_status make_probes(const checker *check, const double *x, const double *scale,
                                 uint64_t seed) {
  fdnnuq_model *model = check->model;
  fdnnuq_random random = fq_random_stream(seed, "adjoint check", 0);
  for (size_t k = 0; k < model->n_in; k++)
    check->x[k] = x[k] + 0.02 * (fq_random_uniform(&random) - 0.5) * scale_of(x, scale, k);
  fdnnuq_status nearby = fdnnuq_model_eval(model, check->x, check->ahead);
  if (nearby < 0)
    return nearby;
  fq_copy(model->n_in, x, check->x);
  FQ_TRY(fdnnuq_model_eval(model, x, check->y));
  for (int probe = 0; probe < PROBES; probe++) {
    for (size_t i = 0; i < model->n_out; i++) {
      double size = probe ? fmax(fabs(check->y[i]), fabs(check->ahead[i])) : 1;
      double weight = copysign(0.5 + fq_random_uniform(&random), fq_random_normal(&random));
      check->weights[probe][i] = size > 1e-150 ? weight / size : weight;
    }
    FQ_TRY(fdnnuq_model_adjoint(model, x, check->weights[probe], check->adjoints[probe]));
  }
  return FDNNUQ_OK;
}

static void describe(fq_text *text, const fdnnuq_model *model, size_t input, finding found) {
  fq_append(text, "%sinput %zu", text->length ? "; " : "", input);
  if (model->input_names)
    fq_append(text, " (%.100s)", model->input_names[input]);
  if (found.verdict == WRONG)
    fq_append(text, " has %.8g where differences give %.8g", found.adjoint, found.slope);
}

static fdnnuq_status report(const fdnnuq_model *model, const finding *findings, fq_arena *arena) {
  size_t totals[WRONG + 1] = {0};
  for (size_t k = 0; k < model->n_in; k++)
    totals[findings[k].verdict]++;
  if (totals[RIGHT] == model->n_in)
    return FDNNUQ_OK;
  verdict shown = totals[WRONG] ? WRONG : UNDECIDED;
  fq_text list = {.arena = arena};
  for (size_t k = 0, named = 0; k < model->n_in && named < MOST_NAMED; k++)
    if (findings[k].verdict == shown) {
      describe(&list, model, k, findings[k]);
      named++;
    }
  FQ_TRY(fq_arena_status(arena));
  if (shown == WRONG)
    return FQ_FAIL(FDNNUQ_UNRELIABLE, "the adjoint is wrong for %zu of %zu inputs: %s",
                   totals[WRONG], model->n_in, list.chars);
  return FQ_FAIL(FDNNUQ_UNRELIABLE,
                 "the adjoint cannot be checked for %zu of %zu inputs, because no step gives "
                 "steady differences; try another point: %s",
                 totals[UNDECIDED], model->n_in, list.chars);
}

fdnnuq_status fdnnuq_model_check_adjoint(fdnnuq_model *model, const double *x, const double *scale,
                                         double *errors, const char *options) {
  FQ_REQUIRE_HANDLE(model, &fq_model_class);
  FQ_SCRATCH(scratch);
  settings chosen;
  FQ_TRY(fq_options_parse(options, &fq_adjoint_check_options, &chosen, &scratch));
  size_t n_in = model->n_in, n_out = model->n_out;
  FQ_TRY(fq_require_finite("x", n_in, x));
  for (size_t k = 0; scale && k < n_in; k++)
    FQ_REQUIRE(scale[k] > 0 && isfinite(scale[k]),
               "scale[%zu] is %g, but must be positive and finite", k, scale[k]);
  if (!model->has_adjoint)
    return FQ_FAIL(FDNNUQ_ERROR_UNAVAILABLE, "this %s model has no adjoint", model->kind->name);
  checker check = {.model = model,
                   .tolerance = chosen.tolerance,
                   .x = fq_vector(&scratch, n_in),
                   .y = fq_vector(&scratch, n_out),
                   .ahead = fq_vector(&scratch, n_out),
                   .behind = fq_vector(&scratch, n_out),
                   .weights = {fq_vector(&scratch, n_out), fq_vector(&scratch, n_out)},
                   .adjoints = {fq_vector(&scratch, n_in), fq_vector(&scratch, n_in)}};
  finding *findings = FQ_NEW(&scratch, finding, n_in);
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(make_probes(&check, x, scale, chosen.seed));
  for (size_t k = 0; k < n_in; k++)
    FQ_TRY(examine(&check, k, scale_of(x, scale, k), &findings[k]));
  for (size_t k = 0; errors && k < n_in; k++)
    errors[k] = findings[k].error;
  return report(model, findings, &scratch);
}
