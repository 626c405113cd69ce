#include "analysis/pinn/curve.h"

#include "numerics/linalg.h"
#include <math.h>

/* A unit's slope times the gap to its neighbours. Less is more accurate on smooth curves, and worse
 * conditioned. */
#define OVERLAP 0.4

enum { BREAK_POWERS = 3 };

size_t fq_curve_count_weights(const fq_curve *curve) {
  size_t w = curve->width;
  return curve->depth
             ? 3 * w + 2 + (curve->depth - 2) * w * (w + 1) + BREAK_POWERS * curve->n_breaks
             : w;
}

fdnnuq_status fq_curve_create(fq_curve *curve, fq_arena *arena) {
  curve->n_weights = fq_curve_count_weights(curve);
  curve->n_outer = curve->width + (curve->depth ? 2 + BREAK_POWERS * curve->n_breaks : 0);
  curve->breaks = fq_vector(arena, curve->n_breaks);
  curve->weights = fq_vector(arena, curve->n_weights);
  FQ_TRY(fq_arena_status(arena));
  if (!curve->depth)
    return FDNNUQ_OK;
  fq_network_shape shape = {curve->depth, curve->width, curve->gamma, .activation = FQ_TANH};
  return fq_layers_create(&curve->layers, &shape, 1, 1, FQ_AFFINE, arena);
}

void fq_curve_refresh(fq_curve *curve) {
  if (curve->depth)
    fq_layers_set(&curve->layers, curve->weights);
}

static void place_units(fq_curve *curve, fdnnuq_random *random, size_t early) {
  early = fq_min(early, curve->width / 4);
  size_t even = curve->width - early;
  /* One unit lies beyond each end, if there are enough. */
  double beyond = even >= 8;
  double gap = 2 / ((double)even - 2 * beyond);
  double shift = 0.5 * (fq_random_uniform(random) - 0.5);
  for (size_t u = 0; u < curve->width; u++) {
    double jitter = 0.1 * (fq_random_uniform(random) - 0.5);
    double reach = u < even ? gap : gap * pow(0.5, (double)(u - even + 1));
    double centre = -1 + reach * (jitter + (u < even ? (double)u + 0.5 + shift - beyond : 0));
    curve->weights[2 * u] = OVERLAP / reach;
    curve->weights[2 * u + 1] = -OVERLAP / reach * centre;
  }
}

void fq_curve_draw(fq_curve *curve, fdnnuq_random *random, double level, size_t early) {
  if (!curve->depth) {
    fq_fill(curve->n_weights, 0, curve->weights);
    fq_fill(fq_min(curve->n_weights, 1), level, curve->weights);
    return;
  }
  size_t inner = curve->n_weights - curve->n_outer;
  fq_layers_draw(&curve->layers, random, curve->weights);
  /* Deeper layers start as small corrections to the first. */
  fq_scale(inner, 0.1, curve->weights);
  place_units(curve, random, early);
  fq_fill(curve->n_outer, 0, curve->weights + inner);
  curve->weights[inner + curve->width] = level;
  fq_curve_refresh(curve);
}

void fq_curve_rescale(fq_curve *curve, double scale) {
  fq_scale(curve->n_outer, curve->scale / scale,
           curve->weights + curve->n_weights - curve->n_outer);
  curve->scale = scale;
  fq_curve_refresh(curve);
}

fq_trace fq_trace_create(const fq_curve *curve, size_t count, int gradients, fq_arena *arena) {
  size_t n = curve->n_weights;
  return (fq_trace){.raw = {.y = fq_vector(arena, count),
                            .slope = fq_vector(arena, count),
                            .by = gradients > 0 ? fq_matrix(arena, count, n) : NULL,
                            .slope_by = gradients > 1 ? fq_matrix(arena, count, n) : NULL},
                    .values = fq_vector(arena, count),
                    .gain = fq_vector(arena, count),
                    .taus = fq_vector(arena, count),
                    .first_by = fq_vector(arena, n),
                    .work =
                        curve->depth ? fq_vector(arena, fq_tangent_doubles(&curve->layers)) : NULL};
}

/* (j + 1) P_{j+1} = (2 j + 1) tau P_j - j P_{j-1}, and P'_{j+1} = tau P'_j + (j + 1) P_j. */
static void sum_legendre(const fq_curve *curve, double tau, const fq_tangents *raw, size_t row) {
  double before = 0;
  double p = 1;
  double slope = 0;
  raw->y[row] = raw->slope[row] = 0;
  for (size_t term = 0; term < curve->width; term++) {
    raw->y[row] += curve->weights[term] * p;
    raw->slope[row] += curve->weights[term] * slope;
    if (raw->columns)
      raw->by[row * raw->columns + term] = p;
    if (raw->columns && raw->slope_by)
      raw->slope_by[row * raw->columns + term] = slope;
    double j = (double)term;
    double next = ((2 * j + 1) * tau * p - j * before) / (j + 1);
    slope = tau * slope + (j + 1) * p;
    before = p;
    p = next;
  }
}

static void add_corners(const fq_curve *curve, size_t count, const double *taus,
                        const fq_tangents *raw) {
  for (size_t b = 0; b < curve->n_breaks; b++) {
    double corner = (curve->breaks[b] - curve->start) * fq_curve_pace(curve) - 1;
    size_t back = BREAK_POWERS * (curve->n_breaks - b);
    const double *weights = curve->weights + curve->n_weights - back;
    for (size_t k = 0; k < count; k++) {
      double power = corner > -1 && taus[k] >= corner;
      for (size_t j = 0; j < BREAK_POWERS; j++) {
        double slope = (double)(j + 1) * power;
        power *= taus[k] - corner;
        raw->y[k] += weights[j] * power;
        raw->slope[k] += weights[j] * slope;
        if (raw->columns)
          raw->by[(k + 1) * raw->columns - back + j] = power;
        if (raw->columns && raw->slope_by)
          raw->slope_by[(k + 1) * raw->columns - back + j] = slope;
      }
    }
  }
}

static size_t network_columns(const fq_curve *curve, size_t columns) {
  return columns ? columns - BREAK_POWERS * curve->n_breaks : 0;
}

static void anchor(const fq_curve *curve, size_t count, fq_trace *trace) {
  static const double first_tau = -1;
  size_t columns = network_columns(curve, trace->raw.columns);
  double first = 0;
  double first_slope = 0;
  fq_layers_tangents(&curve->layers, curve->weights, 1, &first_tau,
                     &(fq_tangents){&first, &first_slope, columns, columns, trace->first_by, NULL},
                     trace->work);
  if (curve->anchor == FQ_LEARNT_START) {
    first -= curve->weights[curve->layers.n_weights - 2];
    if (columns)
      trace->first_by[columns - 2] = 0;
  }
  for (size_t k = 0; k < count; k++)
    trace->raw.y[k] -= first;
  for (size_t k = 0; columns && k < count; k++)
    fq_axpy(columns, -1, trace->first_by, trace->raw.by + k * trace->raw.row);
}

static double bounded_value(const fq_curve *curve, double u, double *gain) {
  double below = curve->origin - curve->lower;
  double above = curve->upper - curve->origin;
  if (curve->lower == curve->upper) {
    *gain = 0;
    return curve->origin;
  }
  if (isfinite(below) && isfinite(above)) {
    double share = 1 / (1 + above / below * exp(-u));
    *gain = (below + above) * share * (1 - share);
    return fmin(curve->lower + (below + above) * share, curve->upper);
  }
  *gain = isfinite(below) ? below * exp(u) : above * exp(-u);
  return isfinite(below) ? curve->lower + *gain : curve->upper - *gain;
}

double fq_curve_raw(const fq_curve *curve, double value) {
  if (isinf(curve->lower) && isinf(curve->upper))
    return (value - curve->origin) / curve->scale;
  double below = isinf(curve->lower) ? 1 : (value - curve->lower) / (curve->origin - curve->lower);
  double above = isinf(curve->upper) ? 1 : (curve->upper - value) / (curve->upper - curve->origin);
  return log(below / above);
}

void fq_curve_trace(const fq_curve *curve, size_t count, const double *times, bool slopes,
                    size_t columns, fq_trace *trace) {
  double pace = fq_curve_pace(curve);
  for (size_t k = 0; k < count; k++) {
    double tau = (times[k] - curve->start) * pace - 1;
    trace->taus[k] = tau < -1 ? -1 : tau > 1 ? 1 : tau;
  }
  trace->raw.columns = trace->raw.row = columns;
  if (curve->depth) {
    fq_tangents wanted = trace->raw;
    wanted.columns = network_columns(curve, columns);
    wanted.slope = slopes || columns ? wanted.slope : NULL;
    fq_layers_tangents(&curve->layers, curve->weights, count, trace->taus, &wanted, trace->work);
    add_corners(curve, count, trace->taus, &trace->raw);
  } else {
    for (size_t k = 0; k < count; k++)
      sum_legendre(curve, trace->taus[k], &trace->raw, k);
  }
  if (curve->anchor != FQ_UNANCHORED)
    anchor(curve, count, trace);
  bool bounded = isfinite(curve->lower) || isfinite(curve->upper);
  for (size_t k = 0; k < count; k++) {
    double u = trace->raw.y[k];
    trace->gain[k] = curve->scale;
    trace->values[k] =
        bounded ? bounded_value(curve, u, trace->gain + k) : curve->origin + curve->scale * u;
  }
}
