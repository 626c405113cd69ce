/* The tail of importance weights, by Zhang and Stephens' (2009) fit of a generalised Pareto law. */
#include "base/arena.h"
#include "mcmc/diagnostics.h"
#include "mcmc/diagnostics/sort.h"
#include <math.h>

/* The most likely shape, given theta = -shape / scale. */
static double shape_given(double theta, size_t count, const double *excess) {
  double sum = 0;
  for (size_t i = 0; i < count; i++)
    sum += log1p(-theta * excess[i]);
  return sum / (double)count;
}

/* Averages theta over a grid, weighted by the profile likelihood. The excesses ascend. */
static double fit_shape(size_t count, const double *excess) {
  size_t points = 30 + (size_t)sqrt((double)count);
  double quartile = excess[(count + 2) / 4 - 1];
  double best = -INFINITY;
  double mass = 0;
  double moment = 0;
  for (size_t i = 0; i < points; i++) {
    double theta =
        1 / excess[count - 1] + (1 - sqrt((double)points / ((double)i + 0.5))) / (3 * quartile);
    double shape = shape_given(theta, count, excess);
    double profile = (double)count * (log(-theta / shape) - shape - 1);
    if (!isfinite(profile))
      continue;
    double top = fmax(best, profile);
    mass = mass * exp(best - top) + exp(profile - top);
    moment = moment * exp(best - top) + theta * exp(profile - top);
    best = top;
  }
  if (!(mass > 0))
    return INFINITY;
  /* Ten imagined points at a shape of 0.5 steady a short tail. */
  return ((double)count * shape_given(moment / mass, count, excess) + 5) / ((double)count + 10);
}

fdnnuq_status fq_pareto_shape(size_t count, const double *log_weights, double *shape) {
  FQ_TRY(fq_require_draws(log_weights, 1, count, 1, 1));
  for (size_t i = 0; i < count; i++)
    FQ_REQUIRE(!isnan(log_weights[i]), "log weight %zu is NaN", i);
  FQ_SCRATCH(scratch);
  size_t longest = (size_t)ceil(fmin((double)count / 5, 3 * sqrt((double)count)));
  uint32_t *order = FQ_NEW(&scratch, uint32_t, count);
  uint64_t *work = FQ_NEW(&scratch, uint64_t, 2 * count);
  double *sorted = fq_vector(&scratch, count);
  double *excess = fq_vector(&scratch, longest);
  FQ_TRY(fq_arena_status(&scratch));
  fq_sort(count, log_weights, order, sorted, work);
  size_t first = fq_max(count - longest, 1);
  double largest = sorted[count - 1];
  double cutoff = exp(sorted[first - 1] - largest);
  size_t tail = 0;
  for (size_t i = first; i < count; i++) {
    excess[tail] = exp(sorted[i] - largest) - cutoff;
    tail += excess[tail] > 0;
  }
  if (cutoff == 1)
    *shape = 0;
  else
    *shape = tail < 5 ? INFINITY : fit_shape(tail, excess);
  return FDNNUQ_OK;
}
