#include "numerics/optimise/minimise.h"

#include "numerics/linalg.h"
#include "numerics/optimise/curvature.h"
#include <math.h>

enum { MOST_TRIALS = 40 };
static const double sufficient_decrease = 1e-4;
static const double sufficient_flattening = 0.9;

/* A point on the line of search. */
typedef struct {
  double length, value, slope;
} probe;

static fdnnuq_status evaluate(fq_minimiser *search, const double *x, double *value,
                              double *gradient) {
  search->evaluations++;
  return search->objective.evaluate(search->objective.context, x, value, gradient);
}

static fdnnuq_status try_length(fq_minimiser *search, double length, probe *at) {
  size_t n = search->objective.n;
  const double *direction = search->curvature->direction;
  for (size_t i = 0; i < n; i++)
    search->trial[i] = search->x[i] + length * direction[i];
  at->length = length;
  FQ_TRY(evaluate(search, search->trial, &at->value, search->trial_gradient));
  at->slope = fq_dot(n, search->trial_gradient, direction);
  if (!isfinite(at->value + at->slope))
    at->value = INFINITY;
  return FDNNUQ_OK;
}

/* The minimum of the cubic through two probes, kept off both ends. */
static double interpolate(probe low, probe high) {
  double span = high.length - low.length;
  double bend = low.slope + high.slope - 3 * (high.value - low.value) / span;
  double root = copysign(sqrt(bend * bend - low.slope * high.slope), span);
  double share = 1 - (high.slope + root - bend) / (high.slope - low.slope + 2 * root);
  return low.length + span * (isfinite(share) ? fmin(fmax(share, 0.05), 0.9) : 0.25);
}

/* Leaves the point that it finds in `trial`. A length of 0 means that there is none. */
static fdnnuq_status search_line(fq_minimiser *search, double length, double slope, probe *found) {
  probe low = {0, search->value, slope};
  probe high = {INFINITY};
  for (int trials = 0; trials < MOST_TRIALS; trials++) {
    FQ_TRY(try_length(search, length, found));
    if (found->value > search->value + sufficient_decrease * length * slope ||
        found->value >= low.value) {
      high = *found;
    } else if (fabs(found->slope) <= -sufficient_flattening * slope) {
      return FDNNUQ_OK;
    } else {
      if (found->slope * (high.length - low.length) >= 0)
        high = low;
      low = *found;
    }
    if (-slope * fabs(high.length - low.length) <= 1e-16 * fabs(search->value))
      break;
    length = isinf(high.length) ? 4 * length : interpolate(low, high);
  }
  *found = low;
  return low.length > 0 ? try_length(search, low.length, found) : FDNNUQ_OK;
}

static fdnnuq_status evaluate_here(fq_minimiser *search) {
  search->stalled = false;
  FQ_TRY(evaluate(search, search->x, &search->value, search->gradient));
  if (!isfinite(search->value) || !fq_all_finite(search->objective.n, search->gradient))
    return FQ_FAIL(FDNNUQ_ERROR_NUMERICAL, "the loss or its gradient is not finite at the start");
  return FDNNUQ_OK;
}

fdnnuq_status fq_minimiser_start(fq_minimiser *search, const fq_objective *objective, double *x,
                                 fq_arena *arena) {
  *search = (fq_minimiser){.objective = *objective};
  search->x = x;
  search->gradient = fq_vector(arena, objective->n);
  search->trial = fq_vector(arena, objective->n);
  search->trial_gradient = fq_vector(arena, objective->n);
  search->curvature = fq_curvature_create(objective, arena);
  FQ_TRY(fq_arena_status(arena));
  FQ_TRY(evaluate_here(search));
  fq_curvature_forget(search->curvature, search->gradient);
  return FDNNUQ_OK;
}

fdnnuq_status fq_minimiser_refresh(fq_minimiser *search) {
  FQ_TRY(evaluate_here(search));
  fq_curvature_aim(search->curvature, search->gradient);
  return FDNNUQ_OK;
}

fdnnuq_status fq_minimiser_step(fq_minimiser *search) {
  size_t n = search->objective.n;
  fq_curvature *curvature = search->curvature;
  probe found = {0};
  for (;;) {
    double slope = fq_dot(n, search->gradient, curvature->direction);
    if (slope < 0)
      FQ_TRY(search_line(search, curvature->updates ? 1 : 1 / sqrt(-slope), slope, &found));
    if (found.length > 0)
      break;
    search->stalled = !curvature->updates;
    if (search->stalled)
      return FDNNUQ_OK;
    fq_curvature_forget(curvature, search->gradient);
  }
  fq_curvature_learn(curvature, found.length, search->gradient, search->trial_gradient);
  fq_copy(n, search->trial, search->x);
  fq_copy(n, search->trial_gradient, search->gradient);
  search->value = found.value;
  search->iterations++;
  return FDNNUQ_OK;
}
