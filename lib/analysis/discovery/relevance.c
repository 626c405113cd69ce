/* Sparse Bayesian regression: w_j ~ N(0, 1 / a_j) and noise of precision b, with the evidence
 * raised one a_j at a time. The active set holds the ridges a_j / b. */
#include "analysis/discovery/sparse.h"

#include "numerics/linalg.h"
#include <math.h>

enum { MOST_ROUNDS = 1000 };

typedef struct change {
  size_t term;
  double prior; /* the new a_j, which is infinite for a deletion */
  double gain;
} change;

/* The part of the log evidence that depends on a_j, given the sparsity s and the quality q. */
static double evidence(double a, double s, double q) {
  return (q * q / (a + s) - log1p(s / a)) / 2;
}

static bool aligned_with_member(const fq_active *active, size_t term) {
  const double *cosines = active->moments->cosines + term * active->moments->width;
  for (size_t i = 0; i < active->count; i++)
    if (fabs(cosines[active->members[i]]) > 0.999)
      return true;
  return false;
}

static change revise(const fq_active *active, size_t place, double toll) {
  double b = active->precision;
  double a = active->ridges[place] * b;
  double s = b / active->variances[place] - a;
  double q = b * active->means[place] / active->variances[place];
  double now = s > 0 ? evidence(a, s, q) : -1;
  if (s > 0 && q * q - s > 1e-12) {
    double best = s * s / (q * q - s);
    double then = evidence(best, s, q);
    if (then > toll)
      return (change){active->members[place], best, then - now};
  }
  return (change){active->members[place], INFINITY, toll - now};
}

/* At its best a_j, a new term gains (r - 1 - log r) / 2, which grows with r = q^2 / s. */
static change best_addition(const fq_active *active, double toll) {
  size_t best = SIZE_MAX;
  double ratio = 1;
  for (size_t j = 0; j < active->terms && active->count < active->room; j++) {
    double square = active->precision * active->pull[j] * active->pull[j];
    if (square > ratio * active->novelty[j] && active->novelty[j] > 1e-12 && active->allowed[j] &&
        !active->slots[j] && !aligned_with_member(active, j)) {
      ratio = square / active->novelty[j];
      best = j;
    }
  }
  if (best == SIZE_MAX)
    return (change){0};
  double s = active->precision * active->novelty[best];
  return (change){best, s / (ratio - 1), (ratio - 1 - log(ratio)) / 2 - toll};
}

/* A deletion that gains comes before any other change. */
static change choose(const fq_active *active, double toll) {
  change deletion = {0};
  change best = {0};
  for (size_t i = 0; i < active->count; i++) {
    change next = revise(active, i, toll);
    change *kind = isinf(next.prior) ? &deletion : &best;
    if (next.gain > kind->gain)
      *kind = next;
  }
  if (deletion.gain > 0 && active->count > 1)
    return deletion;
  change addition = best_addition(active, toll);
  return addition.gain > best.gain ? addition : best;
}

/* Returns whether the change was worth making. */
static bool apply(fq_active *active, change next) {
  size_t slot = active->slots[next.term];
  double ridge = next.prior / active->precision;
  if (next.gain <= 1e-10 || (slot && fabs(log(ridge / active->ridges[slot - 1])) < 1e-3))
    return false;
  if (!slot)
    fq_active_add(active, next.term, ridge);
  else if (isinf(ridge))
    fq_active_remove(active, slot - 1);
  else
    active->ridges[slot - 1] = ridge;
  return true;
}

static fdnnuq_status refresh(fq_active *active) {
  if (fq_active_refresh(active))
    return FDNNUQ_OK;
  return FQ_FAIL(FDNNUQ_ERROR_NUMERICAL, "the chosen terms are linearly dependent");
}

/* Re-estimates b with the a_j held, and gives the change in its logarithm. */
static double update_noise(fq_active *active) {
  double freedom = active->moments->rows;
  for (size_t i = 0; i < active->count; i++)
    freedom -= 1 - active->ridges[i] * active->variances[i];
  double precision = 1 / fmax(active->misfit / fmax(freedom, 1e-3), fq_active_floor(active));
  double ratio = active->precision / precision;
  fq_scale(active->count, ratio, active->ridges);
  active->precision = precision;
  return fabs(log(ratio));
}

/* A search with a toll is only the start of another, and need not converge far. */
static fdnnuq_status iterate(fq_active *active, double toll) {
  FQ_TRY(refresh(active));
  for (size_t round = 0; round < MOST_ROUNDS; round++) {
    change next = choose(active, toll);
    bool changed = (toll == 0 || next.gain > 0.02) && apply(active, next);
    if (changed)
      FQ_TRY(refresh(active));
    double moved = update_noise(active);
    if (moved > 0)
      FQ_TRY(refresh(active));
    if (!changed && moved < (toll > 0 ? 0.02 : 1e-6))
      break;
    if (active->count > 32)
      FQ_TRY(fq_progress_poll(active->progress));
  }
  return FDNNUQ_OK;
}

/* Starts from the column nearest to the response, if that stands out from the noise. */
static fdnnuq_status search_once(fq_active *active, double toll) {
  fq_active_set(active, 0, NULL);
  FQ_TRY(refresh(active));
  active->precision = 100 / fq_active_variance(active);
  change first = best_addition(active, 0);
  return apply(active, first) ? iterate(active, toll) : FDNNUQ_OK;
}

fdnnuq_status fq_relevance_search(fq_active *active, double toll) {
  fq_active_allow_all(active);
  for (bool dropped = true; dropped;) {
    FQ_TRY(search_once(active, toll));
    dropped = false;
    for (size_t j = 0; j < active->terms; j++) {
      size_t slot = active->slots[j];
      double weight = slot ? active->means[slot - 1] * fq_active_unit(active, j) : 0;
      if (active->allowed[j] && fabs(weight) < active->settings->threshold) {
        active->allowed[j] = false;
        dropped = true;
      }
    }
  }
  return FDNNUQ_OK;
}

/* From least squares, every a_j moves to its best value at once. No member is deleted. */
fdnnuq_status fq_relevance_settle(fq_active *active) {
  fq_fill(active->count, 0, active->ridges);
  active->precision = 1;
  FQ_TRY(refresh(active));
  double moved = update_noise(active);
  for (size_t round = 0; round < 100 && (round == 0 || moved > 1e-6); round++) {
    moved = 0;
    for (size_t i = 0; i < active->count; i++) {
      double ridge = revise(active, i, 0).prior / active->precision;
      if (isfinite(ridge)) {
        moved = fmax(moved, fabs(ridge - active->ridges[i]) * active->variances[i]);
        active->ridges[i] = ridge;
      }
    }
    FQ_TRY(refresh(active));
    moved = fmax(moved, update_noise(active));
  }
  return refresh(active);
}
